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

// What was last given to give_up().
const char* why_it_gave_up();

enum class Stack {
  // For the main thread of an interpreter that is starting, which will use those pages anyway.
  callers,
  // A thread that calls dlopen may have only a few KiB left.
  own,
  // So that no handler sees it: garbage collectors scan from the stack pointer.
  own_without_signals,
};

// Runs `work` so that give_up() returns from here.
Ending run_apart(void (*work)(const void*), const void* argument, Stack where);

template <typename Work>
Ending run_apart(const Work& work, Stack where) {
  return run_apart([](const void* self) { (*static_cast<const Work*>(self))(); }, &work, where);
}

}  // namespace gpuaudit::runtime
