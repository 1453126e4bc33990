// doctor's checks, one subject a file. None of them loads a GPU library.
#pragma once

#include "cli/child.h"
#include "cli/doctor/report.h"
#include "policy/base/paths.h"
#include "policy/machine/packages.h"
#include "policy/vendors/cuda.h"
#include "policy/vendors/release.h"
#include "policy/words/sentence.h"

namespace gpuaudit {

// ---- scan.cpp

// A top-level folder of an import root, or a lone module there, with shared objects in it.
struct Package {
  String name, root;
  Vector<String> libraries;
  // Those that link to a GPU library.
  Vector<String> users;
  // GPU libraries that it ships: a wheel's, or a bundle.
  Vector<String> gpu_libraries;
  bool is_wheel = false;
  // Whether its search paths lead into a vendor's wheel.
  bool knows_wheels = false;
};

Vector<Package> scan_packages(Subject& subject, Progress& progress, Report& report);
// Whether it belongs to a family, the user's own included.
bool is_gpu_library(const Engine& engine, Text name);

// ---- inventory.cpp

bool has_nvidia_gpu(Engine& engine);
void list_machine(Subject& subject, Report& report);
void list_packages(Subject& subject, const Vector<Package>& packages, Report& report);
// The vendors' wheels that are installed, for each family.
Vector<Distribution> installed_wheels(Engine& engine, const Rule& family, Text root);

// ---- The findings of driver.cpp, wheels.cpp, runtime.cpp and graph.cpp

void check_drivers(Subject& subject, const Vector<Package>& packages, Report& report);
// `who` names the process that has these files loaded.
void check_loaded_drivers(Subject& subject, Text who, const Vector<String>& paths, Report& report);
void check_wheels(Subject& subject, const Vector<Package>& packages, Report& report);
void check_runtime(Subject& subject, Report& report);
void check_graph(Subject& subject, const Vector<Package>& packages, Progress& progress,
                 Report& report);

// ---- mixing.cpp

LibraryFile library_file(Engine& engine, Text path);
// A finding for each family that has members of two releases among these files.
Vector<Finding> mixed_families(Engine& engine, const Vector<String>& paths);

// ---- processes.cpp

void inspect_process(Subject& subject, int pid, Report& report);
void inspect_recording(Subject& subject, const Recording& recording, Report& report);

}  // namespace gpuaudit
