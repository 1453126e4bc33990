"""The faults that are staged, each as a change to the machine that a child process sees."""

from __future__ import annotations

import glob
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from .hiding import HIDING_PLACE
from .runner import Runner, Stage


class NotStagedError(Exception):
    """The text says why a fault cannot be staged on this machine."""


def library_path() -> list[str]:
    return [entry for entry in os.getenv("LD_LIBRARY_PATH", "").split(":") if entry]


def toolkit_and_stubs_first(scratch: str) -> Stage:
    roots = [os.getenv("CUDA_HOME"), os.getenv("CUDA_PATH"), "/usr/local/cuda"]
    roots += [*sorted(glob.glob("/usr/local/cuda-*")), sys.prefix]
    for root in filter(None, roots):
        for pattern in ("lib64", "lib", "targets/*/lib"):
            for stub in sorted(Path(root).glob(f"{pattern}/stubs/libcuda.so")):
                # The link that people make to get a build going, and then leave in place.
                links = tempfile.mkdtemp(dir=scratch)
                Path(links, "libcuda.so.1").symlink_to(stub.absolute())
                return Stage([links, str(stub.parent), str(stub.parent.parent), *library_path()])
    raise NotStagedError("no CUDA toolkit with stubs is installed; CUDA_HOME can name one")


def directories_with_a_driver() -> list[str]:
    """Those that ld.so or ldconfig knows."""
    cache = Path("/etc/ld.so.cache")
    cached = re.findall(rb"(/[^\0]*)/libcuda\.so", cache.read_bytes() if cache.exists() else b"")
    usual = [f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/lib64", "/usr/lib", "/lib64", "/lib"]
    directories = [*library_path(), *map(os.fsdecode, cached), *usual]
    return [each for each in directories if os.path.exists(os.path.join(each, "libcuda.so.1"))]


def driver_hidden(runner: Runner, driver: str) -> tuple[Stage, str]:
    """The stage, and the directory that holds the driver there."""
    known = directories_with_a_driver()
    path = [entry for entry in library_path() if entry not in known]
    real = dict.fromkeys(map(os.path.realpath, [os.path.dirname(driver), *known]))
    moved = Stage(path, hide_driver_in=list(real))
    refusal = runner.execute([sys.executable, "-c", ""], moved, {"GPUAUDIT_DISABLE": "1"})
    if not refusal:
        return moved, HIDING_PLACE
    # Containers often forbid namespaces. On Colab, only LD_LIBRARY_PATH leads to the driver.
    if all(directory in library_path() for directory in known):
        return Stage(path), os.path.dirname(driver)
    raise NotStagedError(f"hiding a driver that ld.so knows takes a user namespace ({refusal})")
