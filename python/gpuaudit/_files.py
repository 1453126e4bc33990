"""The built files that this package carries, and the environment in which they see this process."""

from __future__ import annotations

import os
import sys


class Error(RuntimeError):
    """gpuaudit could not do what was asked; the text names the cause."""


def built_file(name: str) -> str:
    path = os.path.join(os.path.dirname(os.path.abspath(__file__)), name)
    if not os.path.exists(path):
        raise Error(f"{path} is missing; reinstall gpuaudit")
    return path


def module_path() -> str:
    """The absolute path of libgpuaudit.so, for LD_AUDIT."""
    return built_file("lib/libgpuaudit.so")


def environment_with_initial(name: bytes) -> dict[bytes, bytes]:
    """os.environ, but with one variable as it was when the process started."""
    environment = dict(os.environb)
    try:
        with open("/proc/self/environ", "rb") as file:
            initial = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
    except OSError:
        return environment
    if name in initial:
        environment[name] = initial[name]
    elif b"PATH" in initial:  # Otherwise a process title may have overwritten it all.
        environment.pop(name, None)
    return environment


def effective_environment() -> dict[bytes, bytes]:
    """os.environ, but with the search paths that ld.so and `import` really use."""
    # ld.so read the variable once. Setting it later changes nothing, though people try.
    environment = environment_with_initial(b"LD_LIBRARY_PATH")
    # Neither the standard library nor the working directory holds wheels that anybody asked for.
    library = os.path.dirname(os.__file__)
    others = ("", library, os.path.join(library, "lib-dynload"))
    roots = [root for root in sys.path if isinstance(root, str) and root not in others]
    environment[b"PYTHONPATH"] = os.fsencode(":".join(roots))
    return environment
