// Installs in the layout of a CUDA toolkit or a ROCm root, and the markers that give their release.
#pragma once

#include "policy/machine/engine.h"

namespace gpuaudit {

// The root of the toolkit that a library directory belongs to, or nothing.
String toolkit_root(Engine& engine, const Rule& rule, Text directory);

// A component's version in the text of a toolkit's version.json.
Version component_version(Text json, Text component);

// The release of the CUDA toolkit that a library directory belongs to.
Version cuda_toolkit_release(Engine& engine, const Rule& rule, Text directory);

}  // namespace gpuaudit
