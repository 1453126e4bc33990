"""The report, as Markdown that is ready to paste."""

from __future__ import annotations

import glob
import importlib.metadata
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from .checks import Row, check
from .runner import Runner, plain_environment

# What gpuaudit reads to learn about the GPU and its kernel module.
KERNEL_FILES = (
    "/sys/module/nvidia/version",
    "/proc/driver/nvidia/version",
    "/proc/driver/nvidia/gpus/*/information",
    "/sys/class/kfd/kfd/topology/nodes/*/properties",
    "/etc/nv_tegra_release",
)


def print_block(title: str, text: str) -> None:
    """As Markdown in which nothing has a meaning, to a web page or to a terminal."""
    text = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text.rstrip())
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    print(f"### {title}\n\n{fence}\n{text}\n{fence}\n")


def table(rows: list[Row]) -> str:
    lines = [("machine", "work", "without", "with", "libraries", "verdict")]
    lines += [
        (row.machine, row.work, row.unaided, row.aided, row.libraries, row.verdict) for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines)]
    text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    notes = [
        f"{', '.join(filter(None, (row.machine, row.work)))}: {note[:400]}"
        for row in rows
        for note in row.notes
    ]
    return "\n".join([*text, "", *notes])


def command_output(*command: str | Path) -> str:
    done = subprocess.run(
        command, env=plain_environment(), capture_output=True, errors="replace", check=False
    )
    return done.stdout + done.stderr


def versions(command: Path) -> str:
    lines = [command_output(command, "--version").strip(), f"Python {platform.python_version()}"]
    lines += [
        f"Linux {platform.release()} {platform.machine()}",
        os.confstr("CS_GNU_LIBC_VERSION") or "",
    ]
    for package in importlib.metadata.distributions():
        name = package.metadata["Name"] or ""
        if re.fullmatch("torch|(pytorch.)?triton.*|jax|cupy.*", name):
            lines.append(f"{name} {package.version}")
    return ", ".join(lines)


def kernel_files(devices: list[str]) -> str:
    parts = [f"devices: {' '.join(devices) or 'none'}"]
    for pattern in KERNEL_FILES:
        for path in sorted(glob.glob(pattern)) or [pattern]:
            try:
                # A report is public, and these lines name one single card.
                text = re.sub(
                    "(?m)^(GPU UUID|unique_id).*\n?", "", Path(path).read_text(errors="replace")
                )
                parts.append(f"{path}:\n{text.rstrip()}")
            except OSError as error:
                parts.append(f"{path}: {error.strerror}")
    return "\n\n".join(parts)


def report(runner: Runner) -> int:
    rows = []
    for row in check(runner):
        print(f"{row.machine}, {row.work or 'all work'}: {row.verdict}", file=sys.stderr)
        rows.append(row)
    verdicts = {row.verdict for row in rows}
    if "FAILED" in verdicts:
        summary = "FAILED"
    elif verdicts & {"ok", "fixed"}:
        summary = "passed on the CPU" if runner.device == "cpu" else "passed"
    else:
        summary = "no work could be run"
    print_block(f"GPU check: {summary}", f"{versions(runner.command)}\n\n{table(rows)}")
    print_block(
        "gpuaudit doctor", command_output(runner.command, "doctor", "--python", sys.executable)
    )
    print_block("The kernel's files", kernel_files(runner.device_files))
    return 0 if summary.startswith("passed") else 1
