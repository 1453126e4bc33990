// With an audit module, glibc makes the main thread's DTV (its table of TLS blocks) before the
// program's libraries are known. If they outgrow it, it is replaced from ld.so's bootstrap
// allocator, and when dlopen makes it grow once more, glibc hands that to the program's realloc,
// which aborts (glibc bug 32412). Shown by the Dtv tests.
#pragma once

#include <link.h>

namespace gpuaudit {

void remember_dtv();
// Once, on the main thread: moves a DTV that was replaced into memory from the program's malloc.
void mend_dtv(const link_map* program);

}  // namespace gpuaudit
