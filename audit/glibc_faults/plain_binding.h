// Under any audit module, loaders from before 2.35 bind every library lazily, even one linked with
// `-z now`, and send each of its calls through their profiler. That makes calls slow. On aarch64 it
// loses register x8 and half of each vector register, so that a function which returns a struct
// crashes; on x86-64 a `-z now` library with TLS descriptors does. Shown by the Binding tests.
//
// These have such a loader bind each library as it would without a module.
#pragma once

#include <link.h>

namespace gpuaudit {

// Once, on an old loader. It leaves things as they are if anybody else may want the profiler.
void begin_plain_binding(const link_map* program);
// For each new link map, which ld.so has not relocated yet.
void bind_plainly(link_map* map);
// When a load has mapped all of its objects. No more come until those are relocated.
void end_of_load();

}  // namespace gpuaudit
