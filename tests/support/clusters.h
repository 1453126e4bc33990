// What a job on a cluster looks like: many libraries behind a long search path.
#pragma once

#include "tests/support/machine.h"

namespace test {

// Installs stand-ins for the twelve NVIDIA libraries that torch loads, and returns their names.
Words twelve_wheels(Machine& machine, const std::string& site = kSite);
// Their directories, as a search path.
std::string wheel_path(const Machine& machine, const std::string& site = kSite);
// Makes folders with other libraries in them, as environment modules add, and returns their list.
std::string busy_library_path(const Machine& machine, const std::string& root, int count);

struct PathCalls {
  int all = 0, failed = 0;
  // The failing opens of a file that is named as a library is.
  int failed_libraries = 0;
};

// In the output of `strace -e trace=%file`.
PathCalls count_path_calls(const std::string& trace);

// A real interpreter that opens the twelve by name. They are on LD_LIBRARY_PATH, behind 30 folders.
struct Job {
  Job();

  // The system calls with a path that the loads make, or with `whole` the entire process, by
  // strace.
  PathCalls count(const Words& variables, bool whole = false) const;
  PathCalls count_locked(bool whole = false, const Words& options = {}) const;

  Machine machine = Machine::with_real_programs().without_gpuaudit();
  std::string script;
};

}  // namespace test
