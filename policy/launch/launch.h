// The environment that lets a program find the driver without asking ld.so. Triton parses
// `ldconfig -p`, tests that a libcuda.so exists, and links with -lcuda.
#pragma once

#include "policy/machine/loader.h"

namespace gpuaudit {

// A value for LD_AUDIT with the module in it once, and every other tool's entry kept.
String auditors_with_module(Text auditors, Text module);
// The same list without the module, under whatever name it is listed.
String auditors_without_module(Text auditors, Text module);

// The real driver that the policy chooses for a program, or nothing.
String chosen_driver(Engine& engine, const Objects& loaded);

// Whether ldconfig lists that driver, and a libcuda.so lies beside it.
bool ldconfig_leads_to(Disk& disk, Text driver);

// Any real driver serves for linking, since the policy chooses again when the result is loaded. So
// on most machines an interpreter starts without a decision on the driver.
bool ldconfig_leads_to_a_real_driver(Disk& disk);

// gpuaudit adds two entries to LIBRARY_PATH: the driver's directory, and then its own link/, where
// the linker script libcuda.so says INPUT(libcuda.so.1). That pair is also the record of what was
// set, so that it can be taken out again on a machine whose driver lies elsewhere.
//
// A directory such as /usr/lib64 cannot go there. A compiler with a C library of its own, as
// conda's has, would find the machine's first. Then link/usr/lib64/driver stands in for it, whose
// script names the driver by its whole path.
struct DriverDirectories {
  Text driver, link;
  // Both entries.
  Text whole;
};
// Allocates nothing. `own_link_directory` may be empty.
DriverDirectories driver_directories_in(Text library_path, Text own_link_directory);

// A lone copy of the module has none.
bool has_linker_script(Disk& disk, Text module);

void remove_driver_variables(Environment& environment, Text module);
void add_driver_variables(Disk& disk, Environment& environment, Text driver, Text module);

// What `ldconfig -p` should print before its own lines.
String ldconfig_lines(const DriverDirectories& directories);

}  // namespace gpuaudit
