// The module's own entry in LD_AUDIT.
#pragma once

#include "policy/base/process.h"
#include "policy/files/disk.h"

namespace gpuaudit {

// False if another instance of the module in this process came first. Also makes a relative
// LD_AUDIT absolute, since it would break in a child that starts in another directory.
bool claim_process();

// The real path of this library; empty if it cannot be found.
String own_path(Disk& disk, const Process& process);

}  // namespace gpuaudit
