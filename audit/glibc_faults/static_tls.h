// The cure for "cannot allocate memory in static TLS block".
//
// Thread-local variables (TLS) are kept in one of two ways. Most libraries get a block from malloc
// when a thread first uses one. Others are compiled to find theirs at a fixed distance from the
// thread pointer. These must lie in the "static TLS block", which each thread gets at its birth and
// which can never grow. jemalloc, rustc and the sanitizers are of this second kind.
//
// Normally ld.so loads all of a program's libraries first, and then makes the block large enough
// for them. But an audit module may use TLS itself, so with LD_AUDIT set, ld.so makes the block
// before it loads anything. The libraries then have to share the 1,700 or so spare bytes that were
// meant for later calls of dlopen. This happens under any audit module, even an empty one.
//
// The only way to get a larger block is the setting glibc.rtld.optional_static_tls, which ld.so
// reads at its very start. So the module relaunches the program with it (runtime/relaunch.h). It
// asks for little more than is needed, since the block is taken out of every thread's stack.
//
// For example, a program links to libjemalloc.so.2, which has 2,632 bytes of such variables:
//
//   1. ld.so maps jemalloc and tells the module, which finds that 2,632 bytes are too many.
//   2. The module works out which other libraries ld.so is going to load, and what they need. It
//      cannot wait for them, because ld.so does not say which one is the last before it fails.
//   3. It relaunches with the setting at 3,664: the usual 512, jemalloc's 2,632 and 8 for their
//      alignment, and a margin of 512.
//   4. In the new process it counts again. Only if step 2 missed a library does it relaunch again.
//
// The StaticTls tests show the fault and the cure.
#pragma once

#include <link.h>

namespace gpuaudit {

// For each object that is loaded at the start, the program first. May relaunch, and not return.
void reserve_static_tls(link_map* map, const link_map* program);

}  // namespace gpuaudit
