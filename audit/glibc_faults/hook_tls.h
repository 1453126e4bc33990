// The cure for a crash in libraries that wrap malloc, such as heaptrack's.
//
// Without an audit module, the thread-local variables (TLS) of every start-up library lie in the
// static TLS block, which static_tls.h describes. With one, ld.so puts a library's there only if a
// relocation demands it, and otherwise calls malloc when they are first used.
//
// For example, heaptrack's malloc sets a thread-local flag, to notice when it calls itself. Setting
// that flag now calls malloc, which sets the flag, and so on until the stack is full. A preloaded
// profiler would likewise allocate in its signal handler. So the module moves the TLS of preloaded
// libraries, and of any that defines malloc, back into the static block. The StaticTls tests show
// the fault and the cure.
#pragma once

#include <link.h>

namespace gpuaudit {

// Adds a relocation that demands static TLS to a library that is not relocated yet.
void make_tls_static(link_map* map);

}  // namespace gpuaudit
