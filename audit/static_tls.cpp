#include "audit/static_tls.h"

#include "audit/hook_tls.h"
#include "audit/link_maps.h"
#include "audit/log.h"
#include "audit/relaunch.h"
#include "policy/install.h"

namespace gpuaudit {
namespace {

// glibc adds 288 bytes for each auditor's libc. This one has none, and the program's takes half.
constexpr uint64_t kSpare = 144;
// What a loader without the tunable can take before it fails.
constexpr uint64_t kWholeSurplus = 1500;
// The block's own alignment is fixed by then, and no tunable raises it.
constexpr uint64_t kBlockAlignment = 64;
// Every thread's stack pays for the reserve, so only a little is added against a further relaunch.
constexpr uint64_t kMargin = 512;

// What has to be in the static block.
uint64_t needed = 0;
// That and all other TLS up to `counted`. Libraries with TLS descriptors, which on aarch64 is all
// of them, take from the reserve whenever they fit. Without a module they are all in the block too.
uint64_t total = 0;
const link_map* counted = nullptr;
// The program reaches other objects' thread-local variables at fixed offsets, as does any library
// with static TLS. That puts their definers into the static block too.
std::array<const char*, 64> imported;
size_t imported_count = 0;

bool needs_static_tls(const Elf& elf, bool is_program) {
  bool fixed_offsets = is_program || elf.uses_static_tls();
  bool is_imported = std::any_of(imported.begin(), imported.begin() + imported_count,
                                 [&](Text name) { return elf.definition(name).has_value(); });
  if (fixed_offsets) {
    elf.any_thread_local_import([](Text name) {
      if (imported_count < imported.size()) imported[imported_count++] = name.data();
      return false;
    });
  }
  return !is_program && (fixed_offsets || is_imported);
}

// Distributions have backported it, so the version does not tell.
bool loader_has_tunable(Session& session, const link_map* program) {
  Disk& disk = session.engine.disk;
  const MappedFile& file = disk.map(session.process.executable);
  std::optional entry = file.elf().segment(PT_INTERP);
  Text loader = entry ? string_at(file.bytes, entry->p_offset) : Text();
  for (const link_map* map = program; map != nullptr; map = map->l_next) {
    if (base_name(name_of(map)).starts_with("ld-")) loader = name_of(map);
  }
  return contains(disk.map(loader).bytes, "optional_static_tls");
}

void run_without_module(Session& session) {
  Environment environment = session.process.environment;
  Vector<Text> others;
  for (Text entry : list_entries(environment.get("LD_AUDIT"))) {
    if (base_name(entry) != kModuleName &&
        Disk::identify(entry) != Disk::identify(session.process.module)) {
      others.push_back(entry);
    }
  }
  // Under another auditor the program fails whatever this one does.
  if (!others.empty() || !environment.find("LD_AUDIT")) return;
  environment.unset("LD_AUDIT");
  log(session, LogLevel::info,
      concat(session.process.executable,
             " runs without gpuaudit: under an audit module this glibc has no room for its static "
             "TLS"));
  relaunch_plainly(session.engine.disk, environment);
}

Elf64_Phdr tls_of(Disk& disk, const link_map* map) {
  std::optional tls = is_glibc_library(base_name(name_of(map)))
                          ? std::nullopt
                          : disk.map(name_of(map)).elf().segment(PT_TLS);
  return tls && tls->p_memsz <= (1U << 28) ? *tls : Elf64_Phdr{};
}

uint64_t room_for(const Elf64_Phdr& tls) {
  return tls.p_memsz + std::min(tls.p_align, kBlockAlignment);
}

void make_room(Session& session, const link_map* program) {
  Disk& disk = session.engine.disk;
  if (counted == nullptr) counted = program;
  for (; counted->l_next != nullptr; counted = counted->l_next)
    total += room_for(tls_of(disk, counted->l_next));
  if (total <= relaunched.static_tls + kSpare) return;
  if (loader_has_tunable(session, program)) {
    Relaunch wanted = relaunched;
    wanted.static_tls = static_cast<uint32_t>(total + kMargin);
    relaunch(disk, session.process.environment, wanted, shim_path(session.process.module));
  } else if (needed > kWholeSurplus) {
    run_without_module(session);
  }
}

}  // namespace

void reserve_static_tls(link_map* map, const link_map* program) {
  if (is_glibc_library(base_name(name_of(map)))) return;
  bool is_static = needs_static_tls(elf_of(map), map == program);
  bool should_be = is_hook(map, program) && !is_static;
  if (!is_static && !should_be && needed <= kSpare) return;
  with_session([&](Session* session) {
    Elf64_Phdr tls = is_static || should_be ? tls_of(session->engine.disk, map) : Elf64_Phdr{};
    needed += room_for(tls);
    if (tls.p_align > kBlockAlignment) {
      run_without_module(*session);
      return true;
    }
    if (needed > kSpare) make_room(*session, program);
    // Where no room could be made, it has a better chance as it is.
    if (should_be && tls.p_memsz != 0 && needed <= relaunched.static_tls + kWholeSurplus)
      make_tls_static(map);
    return true;
  });
}

}  // namespace gpuaudit
