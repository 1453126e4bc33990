"""Runs one piece of work in a child process, with gpuaudit or without, on a staged machine."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .work import Outcome, Work

HERE = Path(__file__).absolute().parent


@dataclass
class Stage:
    """How the machine is changed for a child."""

    # None leaves LD_LIBRARY_PATH as it is.
    library_path: list[str] | None = None
    hide_driver_in: list[str] = field(default_factory=list)


def plain_environment() -> dict[str, str]:
    """This environment, less what an active gpuaudit has put into it."""
    environment = dict(os.environ)
    for name in ("LD_AUDIT", "LD_PRELOAD"):
        entries = environment.pop(name, "").split(":")
        if others := [entry for entry in entries if entry and "libgpuaudit" not in entry]:
            environment[name] = ":".join(others)
    # gpuaudit adds the driver's directory and then its own, and tells Triton of the first.
    entries = environment.get("LIBRARY_PATH", "").split(":")
    for at, entry in enumerate(entries[1:]):
        if entry.endswith("/gpuaudit/link"):
            driver = entries[at]
            if driver.startswith(entry):
                driver = os.path.dirname(driver[len(entry) :])
            if environment.get("TRITON_LIBCUDA_PATH") == driver:
                del environment["TRITON_LIBCUDA_PATH"]
            environment["LIBRARY_PATH"] = ":".join(entries[:at] + entries[at + 2 :])
    environment.pop("GPUAUDIT_DISABLE", None)
    return environment


@dataclass
class Runner:
    command: Path
    # A folder from which the Python package is imported, if the install has one.
    package: Path | None
    scratch: str
    # "cuda" or "cpu", as torch names them.
    device: str
    device_files: list[str]
    timeout: float

    def execute(self, command: list[str], stage: Stage, variables: dict[str, str]) -> str:
        """Returns how the command failed, or nothing."""
        environment = {**plain_environment(), **variables}
        if stage.library_path is not None:
            environment["LD_LIBRARY_PATH"] = ":".join(stage.library_path)
            environment.pop("TRITON_LIBCUDA_PATH", None)
        if stage.hide_driver_in:
            request = {
                "directories": stage.hide_driver_in,
                "scratch": self.scratch,
                "command": command,
            }
            # -S keeps `gpuaudit enable` from this interpreter, which sees the driver's old place.
            command = [sys.executable, "-S", str(HERE / "hiding.py"), json.dumps(request)]
        # A file, since workers that outlive the command would hold a pipe open.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            child = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                status = child.wait(self.timeout)
            except subprocess.TimeoutExpired:
                return f"no answer in {self.timeout:g} seconds"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()
            log.seek(0)
            last_line = log.read().strip().rpartition("\n")[2]
        if status < 0:
            return f"killed by {signal.strsignal(-status)!r}. {last_line}".strip()
        return (last_line or f"exit status {status}") if status else ""

    def outcomes(self, work: Work, stage: Stage, how: str) -> list[Outcome]:
        """`how` is "without", "with", or "activate" for without and then with in one process."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            # Nothing that an earlier run has compiled may spare this one a search.
            caches = (
                "TRITON_CACHE_DIR",
                "TORCHINDUCTOR_CACHE_DIR",
                "CUPY_CACHE_DIR",
                "CUDA_CACHE_PATH",
            )
            variables = {name: os.path.join(folder, name) for name in caches}
            variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
            if self.device == "cpu":
                variables["TRITON_INTERPRET"] = "1"
            answer = Path(folder, "answer")
            package = str(self.package) if how == "activate" else None
            request = {
                "work": work.name,
                "device": self.device,
                "answer": str(answer),
                "package": package,
            }
            command = [sys.executable, str(HERE / "work.py"), json.dumps(request)]
            if how == "with":
                command = [str(self.command), "run", "--", *command]
            else:
                # This also holds back the hook of `gpuaudit enable`.
                variables["GPUAUDIT_DISABLE"] = "1"
            error = self.execute(command, stage, variables)
            if not answer.exists():
                return [Outcome(error=error or "it ended without a result")] * (2 if package else 1)
            outcomes = [Outcome(**each) for each in json.loads(answer.read_text())]
            # A crash at exit counts too.
            outcomes[-1].error = outcomes[-1].error or error
            return outcomes

    def without_and_with(self, work: Work, stage: Stage) -> list[Outcome]:
        unaided, aided = (self.outcomes(work, stage, how)[0] for how in ("without", "with"))
        if not aided.error and not aided.has("libgpuaudit.so"):
            aided.error = "ld.so did not load libgpuaudit.so"
        return [unaided, aided]
