#include "audit/glibc_faults/static_tls.h"

#include "audit/glibc_faults/hook_tls.h"
#include "audit/log.h"
#include "policy/base/install.h"
#include "runtime/link_maps.h"
#include "runtime/relaunch.h"

namespace gpuaudit {
namespace {

// glibc adds 288 bytes for each auditor's libc. This one has none, and the program's takes half.
constexpr uint64_t kSpare = 144;
// What ld.so can place without any reserve, at the cost of later dlopens.
constexpr uint64_t kWholeSurplus = 1500;
// The block's own alignment is fixed by then, and no tunable raises it.
constexpr uint64_t kBlockAlignment = 64;
// Every thread's stack pays for the reserve, so only a little is added against a further relaunch.
constexpr uint64_t kMargin = 512;

uint64_t needed = 0;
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

// The tunable also raises what libraries with TLS descriptors, which on aarch64 is all of them, may
// take if they like. They would use up the reserve, so ld.so's count of that is put back. Its place
// in _rtld_global differs from build to build, and is known by the tunable's value.
void keep_reserve_from_descriptors(const link_map* map, const Environment& environment) {
  std::optional symbol = elf_of(map).definition("_rtld_global");
  if (!symbol) return;
  std::span words(reinterpret_cast<uint64_t*>(map->l_addr + symbol->st_value),
                  symbol->st_size / sizeof(uint64_t));
  uint64_t usual = optional_static_tls(environment), raised = usual + relaunched.static_tls;
  if (std::ranges::count(words, raised) == 1) *std::ranges::find(words, raised) = usual;
}

void make_room(Session& session, const link_map* program) {
  if (loader_has_tunable(session, program)) {
    Relaunch wanted = relaunched;
    wanted.static_tls = static_cast<uint32_t>(needed + kMargin);
    relaunch(session.engine.disk, session.process.environment, wanted,
             shim_path(session.process.module));
  } else {
    // It might start, but would leave a later dlopen less room than it has without a module.
    run_without_module(session);
  }
}

// Returns whether the library has TLS, and ld.so room for it.
bool add_need(Session& session, const link_map* map, const link_map* program) {
  std::optional tls = session.engine.disk.map(name_of(map)).elf().segment(PT_TLS);
  if (!tls || tls->p_memsz > (1U << 28)) return false;
  if (tls->p_align > kBlockAlignment) {
    run_without_module(session);
    return false;
  }
  needed += tls->p_memsz + tls->p_align;
  if (needed > relaunched.static_tls + kSpare) make_room(session, program);
  return needed <= relaunched.static_tls + kWholeSurplus;
}

}  // namespace

void reserve_static_tls(link_map* map, const link_map* program) {
  if (relaunched.static_tls != 0 && is_loader(map)) {
    with_session([&](Session* session) {
      keep_reserve_from_descriptors(map, session->process.environment);
      return true;
    });
  }
  if (is_glibc_library(base_name(name_of(map)))) return;
  bool is_static = needs_static_tls(elf_of(map), map == program);
  if (!is_hook(map, program) && !is_static) return;
  with_session([&](Session* session) {
    if (add_need(*session, map, program) && !is_static) make_tls_static(map);
    return true;
  });
}

}  // namespace gpuaudit
