// Keeps the output of ldd in its usual form, which PyInstaller and other packaging tools read.
//
// ldd prints `libcudart.so.12 => /path/libcudart.so.12` for a library that was asked for by name,
// and the path alone for one that was asked for by path. When the module answers a name with a
// path, ld.so takes that path for the request, and keeps the real request only as a second name.
// The line would lose its `libcudart.so.12 =>`, and those tools would leave the library out. So the
// module swaps the two names back.
#pragma once

#include <link.h>

namespace gpuaudit {

// For a library that has just been loaded from the path that the module answered with.
void show_requested_name(link_map* map);

}  // namespace gpuaudit
