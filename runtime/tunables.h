// glibc's setting glibc.rtld.optional_static_tls: how many spare bytes of static TLS each thread
// gets. The user can set it in GLIBC_TUNABLES. Since glibc 2.44 the administrator can set it too,
// in /etc/tunables.conf, which ldconfig copies into ld.so.cache.
#pragma once

#include "policy/base/process.h"
#include "policy/files/disk.h"

namespace gpuaudit {

struct OptionalTls {
  uint64_t bytes = 512;
  // False if the administrator has marked the value as "nonoverridable".
  bool can_be_changed = true;
};

// The value that this program gets in this environment.
OptionalTls optional_static_tls(Disk& disk, const Environment& environment);

// A value for GLIBC_TUNABLES that keeps the user's settings, and raises this one by `more` bytes.
String tunables_with_more_tls(Disk& disk, const Environment& environment, uint64_t more);

}  // namespace gpuaudit
