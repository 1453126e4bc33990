// Under an audit module, x86-64 loaders from before 2.34 relocate even a library that was linked
// with `-z now` lazily. If it has TLS descriptors (-mtls-dialect=gnu2, as Mesa does), they look for
// a lazy resolver that such a library does not have, and crash (mended with glibc bug 27137).
#pragma once

#include <link.h>

namespace gpuaudit {

// Has such a library relocated at once, as it would be without a module. For a new link map.
void bind_tls_descriptors_now(link_map* map);

}  // namespace gpuaudit
