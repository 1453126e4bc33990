"""What the .pth file of `gpuaudit enable` runs. It is compiled into the command."""

import os
import sys

MODULE: bytes = globals()["MODULE"]


def restart() -> None:
    # Only while the interpreter starts: site.addsitedir() runs .pth files in mid-program too.
    if not getattr(sys.modules["site"].__spec__, "_initializing", False):
        return
    # A program that embeds Python has done work of its own by now.
    program = os.readlink("/proc/self/exe")
    name = os.path.basename(program).replace("platform-", "")
    if name.rstrip("0123456789.dmtu") != "python":
        return
    with open("/proc/self/cmdline", "rb") as words, open("/proc/self/comm", "rb") as comm:
        arguments, process_name = words.read().split(b"\0")[:-1], comm.read()[:-1]
    environment = dict(os.environb)
    others = environment.get(b"LD_AUDIT")
    environment[b"LD_AUDIT"] = others + b":" + MODULE if others else MODULE
    # As in its own relaunch, the module restores the process's name and then hides these two.
    environment[b"GPUAUDIT_RELAUNCH"] = b"0.0.0.0:" + os.fsencode(sys.executable)
    environment[b"GPUAUDIT_RELAUNCH_NAME"] = process_name
    os.execve(program, arguments, environment)


try:  # noqa: SIM105 (importing contextlib would slow every start)
    restart()
except (OSError, ValueError):
    pass
