// Without an audit module, every start-up library's TLS is static. With one, ld.so calls malloc for
// it at the first use, unless a relocation demands otherwise. A library that wraps malloc and keeps
// a thread-local flag, as heaptrack does, then recurses until it crashes, and a preloaded profiler
// would allocate in its signal handler. Shown by the StaticTls tests.
#pragma once

#include <link.h>

namespace gpuaudit {

// Whether it is preloaded or defines malloc. For each start-up library, in order.
bool is_hook(const link_map* map, const link_map* program);

// Adds such a relocation to a library that is not relocated yet.
void make_tls_static(link_map* map);

}  // namespace gpuaudit
