// The vendors' own libraries, downloaded and laid out on a test machine as their users have them.
#pragma once

#include "tests/support/machine.h"

namespace test {

// Such as "nvidia-cuda-runtime-cu12==12.4.127", into the virtual environment.
void install_wheel(const Machine& machine, const std::string& requirement,
                   const std::string& site = kSite);
// conda-forge's packages have a toolkit's file names. Returns the library directory.
std::string install_toolkit(const Machine& machine, const std::string& release,
                            const Words& conda_packages);
// From one of Debian's driver packages, with the link for its SONAME and no other.
Library install_driver(const Machine& machine, const std::string& directory,
                       const std::string& package = "libcuda1",
                       const std::string& stem = "libcuda");

// A machine whose environment is these wheels with all their dependencies.
Machine machine_with(const std::string& requirements);

// gpuaudit's Python package, as its wheel lays it out.
void install_package(const Machine& machine, const std::string& site = kSite);

// Python that defines number(library, function), which returns what the function stores in an int,
// and mapped(part), which lists the mapped files with that in their names.
inline const std::string kAsk = R"(
import ctypes
def number(library, function, *arguments):
    value = ctypes.c_int()
    getattr(ctypes.CDLL(library), function)(*arguments, ctypes.byref(value))
    return value.value
def mapped(part):
    return sorted({line.split()[-1] for line in open("/proc/self/maps") if part in line.split("/")[-1]})
)";

}  // namespace test
