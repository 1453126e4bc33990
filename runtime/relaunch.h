// Some things can be set only in the environment that ld.so starts with. So, before any of the
// program's code has run, the program is executed again with them, and they are hidden at once.
#pragma once

#include "policy/base/process.h"
#include "policy/files/disk.h"

namespace gpuaudit {

// What only this process's ld.so is to see. Later relaunches keep what earlier ones set.
struct Relaunch {
  bool preload_shim = false;
  uint32_t static_tls = 0;  // bytes to reserve beyond the usual
  // The driver's variables have been seen to, which happens only once.
  bool driver_is_set = false;
};

// What this process was relaunched with.
extern Relaunch relaunched;

// The tunable's value without a relaunch, which adds `static_tls` to it.
uint32_t optional_static_tls(const Environment& environment);

// Restores the environment, the process's name and AT_EXECFN. Allocates nothing.
void hide_relaunch();

// `environment` is what the program and its children will see. Returns only if it failed.
void relaunch(Disk& disk, Environment environment, const Relaunch& wanted, Text shim);
// With exactly this environment, for a process in which no module will be there to hide anything.
void relaunch_plainly(Disk& disk, Environment environment);

// Next to the module; empty if it is missing, or if LD_PRELOAD could not hold its path.
String shim_path(Text module);

}  // namespace gpuaudit
