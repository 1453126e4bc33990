#include "audit/glibc_faults/dtv.h"

#include "runtime/link_maps.h"

namespace gpuaudit {
namespace {

// The thread points at the second slot. The first holds the number of those after the second.
struct Slot {
  size_t value;
  void* to_free;
};

Slot** dtv_pointer() {
#if defined(__x86_64__)
  Slot** control_block = nullptr;
  asm("mov %%fs:0, %0" : "=r"(control_block));
  return control_block + 1;
#else
  return static_cast<Slot**>(__builtin_thread_pointer());
#endif
}

Slot** main_thread = nullptr;
Slot* first_dtv = nullptr;

}  // namespace

void remember_dtv() {
  main_thread = dtv_pointer();
  first_dtv = *main_thread;
}

void mend_dtv(const link_map* program) {
  if (main_thread == nullptr || main_thread != dtv_pointer()) return;
  Slot*& dtv = *std::exchange(main_thread, nullptr);
  if (dtv == first_dtv) return;
  auto* allocate = reinterpret_cast<void* (*)(size_t)>(find_symbol(program, "malloc"));
  size_t size = (dtv[-1].value + 2) * sizeof(Slot);
  auto* copy = allocate != nullptr ? static_cast<Slot*>(allocate(size)) : nullptr;
  if (copy == nullptr) return;
  std::memcpy(copy, dtv - 1, size);
  dtv = copy + 1;
}

}  // namespace gpuaudit
