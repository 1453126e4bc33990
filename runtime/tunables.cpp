#include "runtime/tunables.h"

#include "policy/base/paths.h"
#include "policy/files/ld_cache.h"
#include "runtime/start.h"

namespace gpuaudit {
namespace {

constexpr Text kOptionalTls = "glibc.rtld.optional_static_tls";

// The cache's header points to a table of sections, one of which lists these.
struct CachedTunable {
  enum Flag : uint32_t { not_overridable = 0x4, only_for_setuid = 0x20, for_one_program = 0x100 };
  uint32_t flags, id;
  // Offsets of strings, from the start of the header.
  uint32_t name, value, program;
  uint32_t unused;
  uint64_t parsed_value;
};

struct CacheSection {
  uint32_t tag, flags, offset, size;
};

Text cached_tunables(Text cache, Text header) {
  constexpr size_t kSectionTableField = 32, kSectionsAt = 8, kEntriesAt = 16;
  constexpr uint32_t kTableMagic = 0xeaa42174, kTunablesTag = 2;
  // A signature, and then the version of the format.
  constexpr uint64_t kTunablesMagic = 0x01000000'7c3ba94f;
  uint64_t table = read_at<uint32_t>(header, kSectionTableField).value_or(0);
  if (read_at<uint32_t>(cache, table) != kTableMagic) return {};
  for (uint64_t i = 0; i < read_at<uint32_t>(cache, table + 4); i++) {
    auto section = read_at<CacheSection>(cache, table + kSectionsAt + i * sizeof(CacheSection));
    if (!section) break;
    if (section->tag != kTunablesTag || read_at<uint64_t>(cache, section->offset) != kTunablesMagic)
      continue;
    Text bytes = cache.substr(section->offset, section->size);
    return bytes.substr(std::min(kEntriesAt, bytes.size()));
  }
  return {};
}

// As glibc reads it: hexadecimal after "0x", and octal after "0".
std::optional<uint64_t> tunable_number(Text text) {
  int base = folded(text).view().starts_with("0x") ? 16 : text.starts_with('0') ? 8 : 10;
  return leading_number<uint64_t>(text.substr(base == 16 ? 2 : 0), base);
}

OptionalTls machine_wide_value(Disk& disk) {
  OptionalTls result;
  Text cache = disk.map_data(kLdCachePath);
  Text header = cache.substr(std::min(cache.find("glibc-ld.so.cache1.1"), cache.size()));
  Text entries = cached_tunables(cache, header);
  for (size_t at = 0; auto entry = read_at<CachedTunable>(entries, at); at += sizeof *entry) {
    if (string_at(header, entry->name) != kOptionalTls ||
        (entry->flags & CachedTunable::only_for_setuid) != 0)
      continue;
    if ((entry->flags & CachedTunable::for_one_program) != 0) {
      Text meant = string_at(header, entry->program);
      String program = kernel_executable(disk);
      if (meant != program.view() && meant != base_name(program)) continue;
    }
    result = {entry->parsed_value, (entry->flags & CachedTunable::not_overridable) == 0};
  }
  return result;
}

}  // namespace

OptionalTls optional_static_tls(Disk& disk, const Environment& environment) {
  OptionalTls result = machine_wide_value(disk);
  for (Text tunable : Split(environment.get("GLIBC_TUNABLES"), ":")) {
    if (result.can_be_changed && before(tunable, "=") == kOptionalTls)
      result.bytes = tunable_number(after(tunable, "=")).value_or(result.bytes);
  }
  return result;
}

String tunables_with_more_tls(Disk& disk, const Environment& environment, uint64_t more) {
  Text others = environment.get("GLIBC_TUNABLES");
  return concat(others, others.empty() ? "" : ":", kOptionalTls, "=",
                decimal(optional_static_tls(disk, environment).bytes + more));
}

}  // namespace gpuaudit
