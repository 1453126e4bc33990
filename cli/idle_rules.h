// Lines of a policy that are valid and still do nothing on this machine. They are only warned of,
// since the policy may be meant for another.
#pragma once

#include "cli/common.h"

namespace gpuaudit {

// One sentence each, which starts with the file and the line. `layers` are the names of the files
// and variables to look at.
Vector<String> idle_rule_warnings(Engine& engine, const Vector<String>& layers);

}  // namespace gpuaudit
