// Installs that have a root of their own, such as a CUDA toolkit or /opt/rocm.
#pragma once

#include "policy/machine/engine.h"

namespace gpuaudit {

// The root of the toolkit that a library directory belongs to, or nothing.
String toolkit_root(Engine& engine, const Rule& rule, Text directory);

}  // namespace gpuaudit
