#include "audit/glibc_faults/static_tls.h"

#include "audit/glibc_faults/hook_tls.h"
#include "audit/glibc_faults/tls_need.h"
#include "audit/log.h"
#include "policy/launch/launch.h"
#include "runtime/link_maps.h"
#include "runtime/relaunch.h"
#include "runtime/start.h"
#include "runtime/tunables.h"

namespace gpuaudit {
namespace {

// glibc adds 288 bytes for each audit module's own libc. This module has none, and the program's
// libc takes half. So this much can be used without taking anything from a later dlopen.
constexpr uint64_t kSpare = 144;
// What ld.so can place without any reserve, at the cost of later dlopens.
constexpr uint64_t kWholeSurplus = 1500;
// The block's own alignment is fixed before any library is loaded, and no setting raises it.
constexpr uint64_t kBlockAlignment = 64;
constexpr uint64_t kMargin = 512;

constinit TlsSurvey survey;
// By the libraries that ld.so has loaded so far.
uint64_t needed = 0;

// Distributions have backported the setting, so glibc's version does not tell.
bool can_raise_reserve(Session& session, const link_map* program) {
  Disk& disk = session.engine.disk;
  Text loader = disk.map(session.process.executable).elf().interpreter();
  for (const link_map* map = program; map != nullptr; map = map->l_next) {
    if (base_name(name_of(map)).starts_with("ld-")) loader = name_of(map);
  }
  return contains(disk.map(loader).bytes, "optional_static_tls") &&
         optional_static_tls(disk, session.process.environment).can_be_changed;
}

void run_without_module(Session& session) {
  Environment environment = session.process.environment;
  std::optional auditors = environment.find("LD_AUDIT");
  // Under another audit module the program fails whatever this one does.
  if (!auditors || !auditors_without_module(*auditors, session.process.module).empty()) return;
  environment.unset("LD_AUDIT");
  log(session, LogLevel::info,
      concat(session.process.executable,
             " runs without gpuaudit: under an audit module this glibc has no room for its static "
             "TLS"));
  relaunch_plainly(session.engine.disk, environment);
}

// The setting also raises what libraries with TLS descriptors, which on aarch64 is all of them, may
// take if they like. They would use up the reserve, so ld.so's count of that is put back. Its place
// in _rtld_global differs from build to build, and is known by the setting's value.
void keep_reserve_from_descriptors(Session& session, const link_map* loader) {
  std::optional symbol = elf_of(loader).definition("_rtld_global");
  if (!symbol) return;
  std::span words(reinterpret_cast<uint64_t*>(loader->l_addr + symbol->st_value),
                  symbol->st_size / sizeof(uint64_t));
  uint64_t usual = optional_static_tls(session.engine.disk, session.process.environment).bytes;
  uint64_t raised = usual + relaunched.static_tls;
  if (std::ranges::count(words, raised) == 1) *std::ranges::find(words, raised) = usual;
}

void make_room(Session& session, const link_map* program) {
  if (!may_relaunch(session.process.environment)) return;
  // The program might start as it is, but a later dlopen would have less room than without a
  // module.
  if (!can_raise_reserve(session, program)) return run_without_module(session);
  // Once the forecast has proved too low, doubling keeps the number of relaunches small.
  uint64_t expected = relaunched.static_tls == 0
                          ? expected_static_tls(session.engine, session.process.executable)
                          : uint64_t{2} * relaunched.static_tls;
  Relaunch wanted = relaunched;
  wanted.static_tls = static_cast<uint32_t>(std::max(needed, expected) + kMargin);
  relaunch(session.engine.disk, session.process.environment, wanted,
           wanted.preload_shim ? shim_path(session.engine.disk, session.process.module) : String());
}

// Returns whether the library has TLS, and ld.so room for it.
bool add_need(Session& session, const link_map* map, const link_map* program) {
  TlsBlock block = tls_block_of(session.engine.disk.map(name_of(map)).elf());
  if (block.bytes == 0) return false;
  if (block.alignment > kBlockAlignment) {
    run_without_module(session);
    return false;
  }
  needed += block.bytes;
  if (needed > relaunched.static_tls + kSpare) make_room(session, program);
  return needed <= relaunched.static_tls + kWholeSurplus;
}

// A program under valgrind cannot be relaunched, as it would escape from the tool. So room is made
// a step earlier, when valgrind itself starts, and the program inherits the setting.
void make_room_under_valgrind(Session& session, const link_map* valgrind) {
  char** word = start.arguments + 1;
  while (*word != nullptr && **word == '-') word++;
  if (*word == nullptr) return;
  Disk& disk = session.engine.disk;
  String program = disk.real_path(find_program(*word, session.process));
  uint64_t expected = expected_static_tls(session.engine, program);
  if (expected <= kSpare || !can_raise_reserve(session, valgrind)) return;
  Environment environment = session.process.environment;
  environment.set("GLIBC_TUNABLES", tunables_with_more_tls(disk, environment, expected + kMargin));
  relaunch(disk, environment, {}, {});
}

template <typename Work>
void in_session(const Work& work) {
  with_session([&](Session* session) {
    work(*session);
    return true;
  });
}

void look_at_program(const link_map* program, const Elf& elf) {
  // libc.so.6 prints its version when it is run. Under an audit module, ld.so aborts on its TLS.
  if (elf.soname() == "libc.so.6") in_session(run_without_module);
  Text name = start.arguments[0] != nullptr ? base_name(start.arguments[0]) : Text();
  if (before(name, ".") == "valgrind" && !was_relaunched())
    in_session([&](Session& session) { make_room_under_valgrind(session, program); });
}

}  // namespace

void reserve_static_tls(link_map* map, const link_map* program) {
  if (relaunched.static_tls != 0 && is_loader(map))
    in_session([&](Session& session) { keep_reserve_from_descriptors(session, map); });
  if (map != program && is_glibc_library(base_name(name_of(map)))) return;
  Object object{name_of(map), elf_of(map)};
  if (map == program) look_at_program(program, object.elf);
  TlsPlace place = survey.add(object, elf_of(program), map == program);
  if (place == TlsPlace::anywhere) return;
  in_session([&](Session& session) {
    if (add_need(session, map, program) && place == TlsPlace::better_static) make_tls_static(map);
  });
}

}  // namespace gpuaudit
