#include <signal.h>
#include <sys/mman.h>

#include <cstdint>
#include <initializer_list>

#include "policy/base/host.h"
#include "runtime/freestanding/runtime.h"

extern "C" {
// Saves the caller's registers on its stack, and that stack's address in `*resume`. Returns 0 once
// `work` returns, or 1 if gpuaudit_leave_stack is given that address.
long gpuaudit_enter_stack(const void* argument, void (*work)(const void*), char* top,
                          void** resume);
[[noreturn]] void gpuaudit_leave_stack(void* resume);
}

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
gpuaudit_enter_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  xor %eax, %eax
  rdsspq %rax
  push %rax
  mov %rsp, (%rcx)
  mov %rsp, %rbx
  mov %rdx, %rsp
  call *%rsi
  mov %rbx, %rsp
  xor %eax, %eax
1:
  pop %rcx
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
gpuaudit_leave_stack:
  mov %rdi, %rsp
  mov $1, %ecx
2:                        # Unwinds the shadow stack too. Without one, both values stay 0.
  xor %eax, %eax
  rdsspq %rax
  cmp (%rsp), %rax
  je 3f
  incsspq %rcx
  jmp 2b
3:
  mov $1, %eax
  jmp 1b
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .balign 4
gpuaudit_enter_stack:
  stp x29, x30, [sp, -160]!
  stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]
  stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]
  stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]
  mov x19, sp
  str x19, [x3]
  mov sp, x2
  blr x1
  mov sp, x19
  mov x0, 0
1:
  ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]
  ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]
  ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]
  ldp x29, x30, [sp], 160
  ret
gpuaudit_leave_stack:
  mov sp, x0
  mov x0, 1
  b 1b
  .popsection
)");
#endif

namespace gpuaudit {
namespace {

// Only the pages that are used cost memory.
constexpr size_t kStackSize = size_t{512} << 10;
constexpr size_t kGuardSize = size_t{64} << 10;

char* stack = nullptr;
void* resume = nullptr;
const char* last_cause = nullptr;

uint64_t signals_to_block() {
  auto bit = [](int signal) { return uint64_t{1} << (signal - 1); };
  // A sandbox may trap our calls and carry them out in a handler. Blocked, that signal is fatal.
  uint64_t signals = ~bit(SIGSYS);
  // On a file system that never answers, these must still end the process. Without a handler, they
  // run no code that could see our stack.
  for (int signal : {SIGINT, SIGTERM}) {
    // The kernel's struct sigaction starts with the handler, and 0 is SIG_DFL.
    uintptr_t action[4] = {1};
    sys(SYS_rt_sigaction, signal, nullptr, action, sizeof signals);
    if (action[0] == 0) signals &= ~bit(signal);
  }
  return signals;
}

}  // namespace

// Only a stack that could not be mapped gives up without a cause.
const char* runtime::why_it_gave_up() {
  return last_cause != nullptr ? last_cause : "out of memory";
}

runtime::Ending runtime::run_apart(void (*work)(const void*), const void* argument, Stack where) {
  if (stack == nullptr && where != Stack::callers) {
    char* mapped = map_memory(kStackSize);
    if (mapped == nullptr) return Ending::gave_up;
    sys(SYS_mprotect, mapped, kGuardSize, PROT_NONE);
    stack = mapped;
  }
  // The gap holds this frame, and the registers that are about to be saved.
  constexpr size_t kGap = 1024;
  char* top = where == Stack::callers ? static_cast<char*>(__builtin_frame_address(0)) - kGap
                                      : stack + kStackSize;
  bool block_signals = where == Stack::own_without_signals;
  uint64_t blocked = block_signals ? signals_to_block() : 0, before = 0;
  if (block_signals) sys(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof blocked);
  long gave_up = gpuaudit_enter_stack(argument, work, top, &resume);
  if (block_signals) sys(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof before);
  return gave_up != 0 ? Ending::gave_up : Ending::finished;
}

// Code outside run_apart allocates nothing and checks its own bounds, so it never gets here.
void give_up(const char* why) {
  last_cause = why;
  gpuaudit_leave_stack(resume);
}

}  // namespace gpuaudit

// What libstdc++'s headers call where they would throw.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl58-cpp)
namespace std {
void __throw_out_of_range_fmt(const char* why, ...) { gpuaudit::give_up(why); }
void __throw_length_error(const char* why) { gpuaudit::give_up(why); }
}  // namespace std
// NOLINTEND(bugprone-reserved-identifier,cert-dcl58-cpp)
