// What the shim's files share.
#pragma once

#include <link.h>

namespace gpuaudit {

// The shim's own entry in ld.so's list.
const link_map* own_map();

// The lines that `ldconfig -p` is to print first; null if it is to be left alone.
extern const char* extra_ldconfig_lines;

}  // namespace gpuaudit
