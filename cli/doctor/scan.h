// The packages of a Python environment that have shared objects, and what those have to do with
// GPUs.
#pragma once

#include "cli/doctor/catalogue.h"
#include "cli/doctor/report.h"

namespace gpuaudit {

// A top-level folder of an import root, or a lone module there, with shared objects in it.
struct Package {
  String name, root;
  Vector<String> libraries;
  // Those that link to a GPU library.
  Vector<String> users;
  // GPU libraries that it ships: a wheel's, or a bundle.
  Vector<String> gpu_libraries;
  // GPU libraries that its Python code opens by their paths; see preloads.h.
  Vector<String> preloads;
  // Users that it can do without, since it has a variant for the processor alone.
  Vector<String> optional;
  bool is_wheel = false;
  // Whether its search paths lead into a vendor's wheel.
  bool knows_wheels = false;
  // The CUDA major that its users are built for; 0 for none, or for several.
  uint32_t cuda_major = 0;

  bool uses_gpu() const { return !is_wheel && !(users.empty() && preloads.empty()); }
};

Vector<Package> scan_packages(Subject& subject, Catalogue& catalogue, Progress& progress,
                              Report& report);

// Some packages ship one file for each back end, as libbitsandbytes_cuda124.so and
// libbitsandbytes_rocm62.so, and open only one. This leaves each with the one that it would open,
// and fills in `cuda_major`.
void choose_variants(Subject& subject, Vector<Package>& packages);

// Whether a package has another file whose name differs from this one's only in its numbers, as
// libaddon_torch28.so does from libaddon_torch29.so. All but one of those are expected to fail.
bool is_one_of_a_series(const Vector<Package>& packages, Text path);

// Whether it belongs to a family, the user's own included.
bool is_gpu_library(const Engine& engine, Text name);
// "libcudnn.so" for auditwheel's private copy "libcudnn-463fd6d5.so.8.9.7"; empty for any other
// name.
String name_before_copying(Text name);
// Whether Python itself loads it, on an import.
bool is_module(Text path);
LibraryFile library_file(Engine& engine, Text path);

}  // namespace gpuaudit
