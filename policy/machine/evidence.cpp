#include "policy/machine/evidence.h"

#include "policy/base/paths.h"

namespace gpuaudit {

Version highest_symbol(const Elf& elf, Text prefix) {
  Version highest;
  elf.any_export([&](Text name) {
    Version version =
        name.starts_with(prefix) ? Version::parse(after(name, prefix), '_') : Version();
    if (version.fields > highest.fields) highest = version;
    return false;
  });
  return highest;
}

// From the end, since NVIDIA's libraries keep hundreds of megabytes of GPU code before their text.
Version after_string(const Elf& elf, Text prefix) {
  Text data = elf.section(".rodata");
  constexpr size_t kStep = 1 << 20;
  for (size_t end = data.size(); end > 0 && !prefix.empty(); end -= std::min(end, kStep)) {
    Text part = data.substr(end - std::min(end, kStep), kStep + prefix.size() + 64);
    for (size_t at = 0; (at = part.find(prefix, at)) < kStep; at++) {
      Version version = Version::parse(part.substr(at + prefix.size(), 64));
      if (version.count >= 2) return version;
    }
  }
  return {};
}

Text own_name(const Object& object) {
  return object.elf.soname().empty() ? base_name(object.path) : object.elf.soname();
}

Version version_in_name(Disk& disk, const Object& object) {
  Version version = LibraryName::parse(base_name(disk.follow(object.path))).version;
  return version.count > LibraryName::parse(object.elf.soname()).version.count && version.count > 1
             ? version
             : Version();
}

Version highest_node(const Elf& elf, Text prefix) {
  Version highest;
  elf.any_version_definition([&](Text name) {
    Version version = name.starts_with(prefix) ? Version::parse(after(name, prefix)) : Version();
    if (version.fields > highest.fields) highest = version;
    return false;
  });
  return highest;
}

bool is_newer(const Release& a, const Release& b) {
  int order = compare(b.is_lower_bound ? a.version.first(1) : a.version, b.version);
  return order > 0;
}

bool is_same_release(const Release& a, const Release& b) {
  return a.version.count >= 2 && b.version.count >= 2 && !a.is_lower_bound && !b.is_lower_bound &&
         compare(a.version, b.version) == 0;
}

Version paired_value(std::span<const String> pairs, uint32_t key, bool or_below) {
  Version value;
  uint32_t best = 0;
  for (const String& pair : pairs) {
    uint32_t first = leading_number(pair).value_or(0);
    if (first < best || !(first == key || (or_below && first < key))) continue;
    best = first;
    value = Version::parse(after(pair, ":"));
  }
  return value;
}

}  // namespace gpuaudit
