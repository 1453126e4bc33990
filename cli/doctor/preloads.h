// Libraries that a package's Python code opens by their paths, which no ELF file shows. Two habits
// are known, and each is recognised by the text of the package's __init__.py, which is never run.
#pragma once

#include "policy/machine/engine.h"

namespace gpuaudit {

// The package reads LD_LIBRARY_PATH itself, and opens the first file there that has a name which it
// spells out. NVIDIA's cuDNN front end does so with "libcudnn.so.9".
Vector<String> opened_from_library_path(Engine& engine, Text package_directory);

// The package looks in the wheels' folders with a pattern such as "libcusparse.so.*[0-9]" and opens
// the first match, as torch does. These are the matches that are for another CUDA than `major`, and
// yet have the name that the package's own copy has, so that they take its place.
Vector<String> opened_from_other_wheels(Engine& engine, Text package_directory, uint32_t major);

}  // namespace gpuaudit
