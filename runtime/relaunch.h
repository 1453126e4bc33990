// The relaunch: gpuaudit starts the program again, with a few more environment variables.
//
// ld.so reads LD_PRELOAD and GLIBC_TUNABLES before it loads an audit module, so the module cannot
// change them for the process that it is in. What it can do is call execve on the same program with
// the same arguments. None of the program's own code has run by then, and execve keeps the process
// id and the open files, so nobody sees a difference. In the new process the module runs first
// again, and takes the added variables out before the program or its children can see them.
//
// For example, process 4711 is `./train.py`, a script for /venv/bin/python. The user has set
// LD_PRELOAD=libm.so.6, and the shim has to be preloaded too. The module executes
// /usr/bin/python3.11 with these variables:
//
//   GPUAUDIT_SAVED_LD_PRELOAD=libm.so.6            what the program is to see
//   LD_PRELOAD=libm.so.6:/opt/libgpuaudit_shim.so  what ld.so is to see
//   GPUAUDIT_RELAUNCH_NAME=train.py                the name that `ps` showed, which execve changes
//   GPUAUDIT_RELAUNCH=1.0.1:./train.py             the fields of `Relaunch`, and AT_EXECFN
//   GPUAUDIT_RELAUNCH_FOR=4711:/usr/bin/python3.11 the one process that all of this is meant for
//
// Afterwards the program sees only LD_PRELOAD=libm.so.6, and is called train.py again.
//
// The last variable is needed because /proc/PID/environ keeps showing what the kernel was given.
// Containers often copy that file into their ssh and cron sessions, whose commands must not take
// the variables for their own.
#pragma once

#include "policy/base/process.h"
#include "policy/files/disk.h"

namespace gpuaudit {

// What a relaunch is for. A later relaunch of the same process keeps what earlier ones have set.
struct Relaunch {
  bool preload_shim = false;
  // Bytes of static TLS to reserve, beyond what the process would have had.
  uint32_t static_tls = 0;
  // The driver's variables have been seen to, which happens only once.
  bool driver_is_set = false;
};

// What this process was relaunched with.
extern Relaunch relaunched;
bool was_relaunched();

// In a relaunched process, restores the environment, the process's name and AT_EXECFN (the path
// that was given to the first execve). Allocates nothing.
void hide_relaunch();

bool is_under_valgrind(const Environment& environment);
// Not under valgrind, which would lose the program at the exec, nor under ldd, which only lists.
bool may_relaunch(const Environment& environment);
// `environment` is what the program and its children will see. Returns only if it failed.
void relaunch(Disk& disk, Environment environment, const Relaunch& wanted, Text shim);
// Relaunches with exactly this environment. It is for a process that goes on without the module, so
// that nothing would be there to hide anything.
void relaunch_plainly(Disk& disk, Environment environment);

// The shim that lies next to the module. Empty if it is missing or another user's, or if LD_PRELOAD
// could not hold its path.
String shim_path(Disk& disk, Text module);

}  // namespace gpuaudit
