// What the engine runs on where there is no libc: a heap, a stack, and a way to give up.
#pragma once

#include <cstddef>

namespace gpuaudit::runtime {

// Null if there is no memory.
char* map_memory(size_t size);

// Returns all of the heap to the system. No destructor runs.
void release_heap();
// The same for a heap that a fork caught in the middle of a change, and that cannot be walked.
void abandon_heap();

enum class Ending { finished, gave_up };

// Runs `work` on a stack of its own, since a thread that calls dlopen may have only a few KiB left.
// With `block_signals`, no handler sees that stack: garbage collectors scan from the stack pointer.
Ending run_apart(void (*work)(const void*), const void* argument, bool block_signals);

template <typename Work>
Ending run_apart(const Work& work, bool block_signals) {
  return run_apart([](const void* self) { (*static_cast<const Work*>(self))(); }, &work,
                   block_signals);
}

}  // namespace gpuaudit::runtime
