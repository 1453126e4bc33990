// Python packages on disk: which import root a file lies in, where the vendors' wheels keep their
// libraries, and what their dist-info folders say.
#pragma once

#include "policy/machine/loader.h"

namespace gpuaudit {

// The import root of the package that a directory belongs to, or nothing.
Text package_root(Engine& engine, Text directory);

// The roots to look for wheels in, the requester's own first.
Vector<String> wheel_roots(Engine& engine, Text requester_directory, const Objects& loaded);
// Those of a rule's wheel directories that exist under `root`.
Vector<String> wheel_directories(Engine& engine, const Rule& rule, Text root);
bool is_wheel_directory(Engine& engine, const Rule& rule, Text directory);

// The libraries of the packages in `root` that link to one with a rule. It looks only where
// packages usually keep them, at their top and in their library folders, since this is a walk over
// them all.
const Vector<String>& package_libraries(Engine& engine, Text root);

struct Distribution {
  String name;       // folded: "nvidia-cublas-cu12"
  String version;    // "2.3.0+rocm6.0"
  String directory;  // its dist-info

  // From "-cu12" in the name; otherwise 0.
  uint32_t cuda_major() const;
};

// Those in `root` that a `package` value stands for, whatever their CUDA major.
Vector<Distribution> distributions(Engine& engine, Text root, Text package);
// The size that a distribution's RECORD gives for a file name.
std::optional<uint64_t> recorded_size(Text record, Text file_name);
// Wheels for two CUDA majors can claim one file; this is the one whose file is on disk.
std::optional<Distribution> wheel_of(Engine& engine, const Rule& rule, const MappedFile& file);

// What a framework was built for, from "+cu121" or "+rocm6.0" in its version, or from its
// version.py. `group` is "cuda" or "rocm".
Version built_for(Engine& engine, Text directory, Text group);

// The name to give pip.
String package_to_install(const Rule& rule, uint32_t cuda_major);

}  // namespace gpuaudit
