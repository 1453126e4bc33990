// Under any audit module, old loaders (those that offer la_version 1) send every lazily bound call
// through their profiler, for ever: a Python loop takes more than twice as long. LD_BIND_NOW cures
// that. Shown by the SlowCalls tests.
#pragma once

#include <link.h>

namespace gpuaudit {

// For an old loader, once the program's libraries are loaded. May relaunch a Python interpreter.
void cure_slow_calls(const link_map* program);

}  // namespace gpuaudit
