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

}  // namespace test
