// doctor's checks, one subject a file. None of them loads a GPU library.
//
//   facts     scan.h finds the packages' files, and catalogue.h reads pip's and conda's records.
//   symptoms  trial.h simulates each import, with the policy and without.
//   causes    causes.cpp sorts the symptoms into findings, each with a remedy.
//   proof     survey.h tries a setting on every import before it is printed.
#pragma once

#include "cli/child.h"
#include "cli/doctor/catalogue.h"
#include "cli/doctor/scan.h"
#include "policy/base/paths.h"
#include "policy/launch/containers.h"
#include "policy/vendors/cuda.h"
#include "policy/vendors/driver.h"
#include "policy/vendors/release.h"
#include "policy/words/sentence.h"

namespace gpuaudit {

// ---- inventory.cpp

void list_machine(Subject& subject, Report& report);
void list_packages(Subject& subject, const Vector<Package>& packages, Report& report);
// The vendors' wheels that are installed, for each family.
Vector<Distribution> installed_wheels(Engine& engine, const Rule& family, Text root);
// Whether a distribution of this name has the rule's libraries, for any major.
bool is_wheel_of(const Rule& rule, Text name);

// ---- driver.cpp

void check_drivers(Subject& subject, const Vector<Package>& packages, Catalogue& catalogue,
                   Report& report);
// Only whether ld.so finds the right driver.
void check_driver_choice(Subject& subject, Report& report);
// `who` names the process that has these files loaded.
void check_loaded_drivers(Subject& subject, Text who, const Vector<String>& paths, Report& report);

// ---- support.cpp

// A library that shows which release of CUDA is in use.
struct CudaUse {
  Version release;
  String path;
};
// The libraries of the wheels and the bundles, and one of them for each major.
Vector<LibraryFile> shipped_libraries(Engine& engine, const Vector<Package>& packages);
Vector<CudaUse> cuda_in_wheels(Engine& engine, const Vector<Package>& packages);
// The newest CUDA that the driver which gpuaudit would choose can run; unknown without one.
Version newest_cuda_that_runs(Subject& subject);
// Whether the driver and the GPUs can run these libraries. `driver` is the one that a process has
// loaded, if it has. If there are `majors`, the libraries of any other CUDA are not in use.
Vector<Finding> check_support(Subject& subject, const Vector<LibraryFile>& files,
                              const Vector<uint32_t>& majors, Text driver);

// ---- extras.cpp

// The libraries that something asks for, and how much it matters if they find no driver or plug-in.
void check_extras(Subject& subject, const Vector<String>& wanted, Severity severity,
                  Report& report);

// ---- wheels.cpp, runtime.cpp and graph.cpp

void check_wheels(Subject& subject, const Vector<Package>& packages, Catalogue& catalogue,
                  Report& report);
void check_unseen_wheels(Subject& subject, const Vector<Package>& packages, Report& report);
void check_runtime(Subject& subject, Catalogue& catalogue, Report& report);
void check_graph(Subject& subject, const Vector<Package>& packages, Catalogue& catalogue,
                 Progress& progress, Report& report);

// ---- mixing.cpp

Finding mixing_finding(Engine& engine, const Symptom& symptom);

// ---- processes.cpp

void inspect_process(Subject& subject, int pid, Report& report);
// Lists a process in the report, beside others like it.
void add_process(Text program, Text id, Vector<LoadedLibrary> libraries, Report& report);

}  // namespace gpuaudit
