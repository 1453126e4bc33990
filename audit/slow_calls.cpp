#include "audit/slow_calls.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "audit/link_maps.h"
#include "audit/python_start.h"
#include "audit/relaunch.h"
#include "audit/session.h"
#include "audit/start.h"

namespace gpuaudit {
namespace {

// LD_BIND_NOW also overrules RTLD_LAZY in every later dlopen, which breaks libraries that leave
// symbols unresolved. So ld.so's own switch is put back once the start is over. Every old loader
// has it near the front of _rtld_global_ro, after the clock rate, a zero and the descriptor 2;
// where that is not found, nothing is done at all.
int* lazy_switch(const link_map* program, int expected) {
  auto* words = static_cast<int*>(find_symbol(program, "_rtld_global_ro"));
  const uint64_t* clock_rate = start.auxiliary_value(AT_CLKTCK);
  for (size_t i = 0; words != nullptr && clock_rate != nullptr && i < 32; i++) {
    if (words[i] == static_cast<int>(*clock_rate) && words[i + 1] == 0 && words[i + 2] == 2 &&
        words[i + 3] == expected) {
      return words + i + 3;
    }
  }
  return nullptr;
}

void allow_lazy_binding(const link_map* program) {
  int* lazy = lazy_switch(program, 0);
  const uint64_t* page_size = start.auxiliary_value(AT_PAGESZ);
  if (lazy == nullptr || page_size == nullptr) return;
  uintptr_t page = reinterpret_cast<uintptr_t>(lazy) & ~(*page_size - 1);
  // The kernel reports a page that it cannot write to, where a store would fault. The value written
  // is the thread's parent-death signal, which is overwritten below.
  bool was_writable = sys(SYS_prctl, PR_GET_PDEATHSIG, lazy) == 0;
  if (!was_writable && sys(SYS_mprotect, page, *page_size, PROT_READ | PROT_WRITE) != 0) return;
  *lazy = 1;
  if (!was_writable) sys(SYS_mprotect, page, *page_size, PROT_READ);
}

// A symbol that is never called may be missing today, and would be fatal then.
bool everything_resolves(const Objects& loaded) {
  return std::ranges::none_of(loaded, [&](const Object& object) {
    Vector<VersionNeed> needs;
    object.elf.any_version_need([&](const VersionNeed& need) {
      needs.push_back(need);
      return false;
    });
    return object.elf.any_import([&](const Import& import) {
      auto need = std::ranges::find(needs, import.version_index, &VersionNeed::index);
      return !import.weak && std::ranges::none_of(loaded, [&](const Object& provider) {
        return provider.elf.definition(import.name, need != needs.end() ? need->version : Text())
            .has_value();
      });
    });
  });
}

}  // namespace

void cure_slow_calls(const link_map* program) {
  if (relaunched.bind_now) return allow_lazy_binding(program);
  if (!looks_like_python() || start.find_variable("LD_BIND_NOW") != nullptr ||
      lazy_switch(program, 1) == nullptr)
    return;
  with_session([&](Session* session) {
    const Process& process = session->process;
    Relaunch wanted = relaunched;
    wanted.bind_now = true;
    if (everything_resolves(loaded_objects(program, program, process))) {
      relaunch(session->engine.disk, process.environment, wanted, shim_path(process.module));
    }
    return true;
  });
}

}  // namespace gpuaudit
