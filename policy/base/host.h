// What the engine needs from the program that it is linked into. runtime/freestanding/ supplies it
// with raw system calls; hosted.cpp supplies it to the command and the tests, through libc.
#pragma once

#include <sys/syscall.h>

#include <type_traits>

namespace gpuaudit {

// Returns the result, or minus the error number.
long system_call(long number, long a, long b, long c, long d, long e, long f);

// Abandons the current lookup, for lack of memory or descriptors or on a state that cannot be.
// A decision made on half of the facts could be worse than none.
[[noreturn]] void give_up(const char* why);

template <typename... Arguments>
long sys(long number, Arguments... arguments) {
  auto word = []<typename T>(T value) -> long {
    if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
      return reinterpret_cast<long>(value);
    } else {
      return static_cast<long>(value);
    }
  };
  long words[6] = {word(arguments)...};
  return system_call(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

#if defined(__x86_64__)
inline constexpr const char* kTriplet = "x86_64-linux-gnu";
#elif defined(__aarch64__)
inline constexpr const char* kTriplet = "aarch64-linux-gnu";
#else
#error "gpuaudit supports x86-64 and aarch64"
#endif

}  // namespace gpuaudit
