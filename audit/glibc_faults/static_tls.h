// With any audit module, glibc sizes static TLS before it knows the program's libraries. Those that
// need it (jemalloc, rustc's, the sanitizers) then fail with "cannot allocate memory in static TLS
// block", or use up the spare room that a later dlopen counts on. Shown by the StaticTls tests.
#pragma once

#include <link.h>

namespace gpuaudit {

// For each object that is loaded at the start. No callback comes between the last of them and the
// failure, so this relaunches as soon as the need has outgrown the room, and again if it grows on.
void reserve_static_tls(link_map* map, const link_map* program);

}  // namespace gpuaudit
