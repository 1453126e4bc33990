"""What the .pth file of `gpuaudit enable` runs. It is compiled into the command."""

import os
import sys

MODULE: bytes = globals()["MODULE"]
# The restart does not always bring the module: ld.so drops LD_AUDIT for a program with
# capabilities, and the module may step aside for static TLS. This marks it as tried.
RESTARTED = b"GPUAUDIT_RESTARTED"
# As in its own relaunch, the module restores the process's name and then hides these two.
MARKER, NAME = b"GPUAUDIT_RELAUNCH", b"GPUAUDIT_RELAUNCH_NAME"


def words_of(path: str) -> "list[bytes]":
    with open(path, "rb") as file:
        return file.read().split(b"\0")[:-1]


def restart() -> None:
    if os.environb.pop(RESTARTED, None):
        for name in (MARKER, NAME):
            os.environb.pop(name, None)
        return
    # Only while the interpreter starts: site.addsitedir() runs .pth files in mid-program too.
    if not getattr(sys.modules["site"].__spec__, "_initializing", False):
        return
    if os.getenv("GPUAUDIT_DISABLE", "").lower() in ("1", "yes", "true", "on"):
        return
    # A program that embeds Python has done work of its own by now.
    program = os.readlink("/proc/self/exe")
    if os.path.basename(program).replace("platform-", "").rstrip("0123456789.dmtu") != "python":
        return
    initial = dict(entry.partition(b"=")[::2] for entry in words_of("/proc/self/environ"))
    # A virtual environment's .pth files run twice.
    if RESTARTED in initial:
        return
    environment = dict(os.environb)
    # In the C locale Python sets this for itself, and would not choose UTF-8 mode a second time.
    environment.pop(b"LC_CTYPE", None)
    if b"LC_CTYPE" in initial:
        environment[b"LC_CTYPE"] = initial[b"LC_CTYPE"]
    others = environment.get(b"LD_AUDIT")
    environment[b"LD_AUDIT"] = others + b":" + MODULE if others else MODULE
    environment[RESTARTED] = b"1"
    environment[MARKER] = b"0.0.0:" + os.fsencode(sys.executable)
    with open("/proc/self/comm", "rb") as comm:
        environment[NAME] = comm.read()[:-1]
    os.execve(program, words_of("/proc/self/cmdline"), environment)


try:  # noqa: SIM105 (importing contextlib would slow every start)
    restart()
except (OSError, ValueError):
    pass
