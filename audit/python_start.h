// Gives a Python interpreter the environment and the shim with which Triton finds the driver.
#pragma once

#include <link.h>

namespace gpuaudit {

// May not return, having relaunched the program.
void prepare_python(const link_map* program);

}  // namespace gpuaudit
