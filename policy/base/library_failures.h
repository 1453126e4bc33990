// Comes before fmt and Boost.Container, so that what would be an exception or a failed assertion in
// them gives up the lookup instead.
#pragma once

#include "policy/base/host.h"

#define FMT_HEADER_ONLY 1
#define FMT_THROW(exception) ::gpuaudit::give_up("a message could not be formatted")
#define FMT_ASSERT(condition, message) ((void)0)
#define BOOST_DISABLE_ASSERTS
#define BOOST_CONTAINER_USER_DEFINED_THROW_CALLBACKS

namespace boost::container {
[[noreturn]] inline void throw_bad_alloc() { gpuaudit::give_up("out of memory"); }
[[noreturn]] inline void throw_out_of_range(const char* str) { gpuaudit::give_up(str); }
[[noreturn]] inline void throw_length_error(const char* str) { gpuaudit::give_up(str); }
[[noreturn]] inline void throw_logic_error(const char* str) { gpuaudit::give_up(str); }
[[noreturn]] inline void throw_runtime_error(const char* str) { gpuaudit::give_up(str); }
}  // namespace boost::container
