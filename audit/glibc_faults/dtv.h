// The cure for "realloc(): invalid pointer" in dlopen (glibc bug 32412).
//
// Each thread has a table, the DTV, with a slot for every library that has thread-local variables.
// With an audit module, ld.so makes the main thread's table before it knows the program's
// libraries, with 14 spare slots. If they need more, it makes a larger table with its own small
// allocator, as the program's malloc is not ready yet. When a later dlopen makes the table grow
// once more, ld.so hands it to the program's realloc, which never allocated it and aborts.
//
// The Dtv tests show that with 30 start-up libraries and 50 more that are opened later.
#pragma once

#include <link.h>

namespace gpuaudit {

void remember_dtv();
// Once, on the main thread: moves a DTV that was replaced into memory from the program's malloc.
void mend_dtv(const link_map* program);

}  // namespace gpuaudit
