"""Which work is run on which machine, and the verdict on each."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Iterator
from dataclasses import dataclass

from .faults import NotStagedError, driver_hidden, toolkit_and_stubs_first
from .runner import Runner, Stage
from .work import DRIVER, WORKS, Outcome, Work


@dataclass
class Row:
    machine: str
    work: str
    unaided: str
    aided: str
    libraries: str
    verdict: str
    notes: list[str]


def agree(first: list[float], second: list[float]) -> bool:
    # cuDNN has algorithms that round, and may pick another in each run.
    margin = 1e-3 * max(map(abs, first), default=0)
    return len(first) == len(second) and all(abs(a - b) <= margin for a, b in zip(first, second))


def judge(machine: str, work: Work, outcomes: list[Outcome], healthy: Outcome | None = None) -> Row:
    """`healthy` is the outcome on the machine as it is, and is given when a fault was staged."""
    unaided, aided = outcomes
    notes = [
        f"{who}: {each.error}"
        for who, each in (("without", unaided), ("with", aided))
        if each.error
    ]
    expected = healthy or (aided if unaided.error else unaided)
    if aided.error:
        # What fails either way on the machine as it is has a cause that gpuaudit does not fix.
        verdict = "FAILED" if healthy or not unaided.error else "broken"
    elif not agree(expected.numbers, aided.numbers):
        verdict = "FAILED"
        notes.append(
            f"the results differ: {expected.numbers[:6]} and {aided.numbers[:6]}, and so on"
        )
    elif unaided.error:
        verdict = "fixed"
    elif healthy:
        verdict = "not staged"
        notes.append("this work does not mind that fault")
    else:
        verdict = "ok"

    libraries = ""
    if not healthy and not unaided.error and not aided.error:
        before, after = unaided.libraries(), aided.libraries()
        libraries = f"same {len(after)}" if before == after else "changed"
        notes += [f"only without: {path}" for path in sorted(before - after)]
        notes += [f"only with: {path}" for path in sorted(after - before)]
    states = ["fails" if each.error else "works" for each in outcomes]
    return Row(machine, work.name, states[0], states[1], libraries, verdict, notes)


def left_out(machine: str, work: str, verdict: str, reason: object) -> Row:
    return Row(machine, work, "", "", "", verdict, [str(reason)])


def reason_to_skip(work: Work, runner: Runner) -> str:
    if runner.device == "cpu" and not work.runs_on_cpu:
        return "it needs a GPU"
    if work is DRIVER and runner.device_files == ["/dev/kfd"]:
        return "the GPU is not NVIDIA's"
    absent = [name for name in work.modules if importlib.util.find_spec(name) is None]
    return f"{absent[0]} is not installed" if absent else ""


def check_faults(runner: Runner, healthy: dict[Work, Outcome], driver: str) -> Iterator[Row]:
    try:
        stage = toolkit_and_stubs_first(runner.scratch)
        for work, outcome in healthy.items():
            yield judge("stubs first", work, runner.without_and_with(work, stage), outcome)
    except NotStagedError as reason:
        yield left_out("stubs first", "", "not staged", reason)

    try:
        stage, place = driver_hidden(runner, driver)
        for work, outcome in healthy.items():
            yield judge("driver hidden", work, runner.without_and_with(work, stage), outcome)
    except NotStagedError as reason:
        yield from (
            left_out(fault, "", "not staged", reason) for fault in ("driver hidden", "activate()")
        )
        return

    if runner.package is None:
        yield left_out("activate()", "", "not staged", "only the wheel has the Python package")
        return
    # As on Colab: torch gets the driver from ld.so, and Triton asks ldconfig for it in vain.
    loadable = Stage([place, *(stage.library_path or [])], stage.hide_driver_in)
    for work, outcome in healthy.items():
        if work.can_retry:
            outcomes = runner.outcomes(work, stage if work is DRIVER else loadable, "activate")
            yield judge("activate()", work, outcomes, outcome)


def check(runner: Runner) -> Iterator[Row]:
    healthy: dict[Work, Outcome] = {}
    for work in WORKS:
        if reason := reason_to_skip(work, runner):
            yield left_out("as it is", work.name, "skipped", reason)
            continue
        outcomes = runner.without_and_with(work, Stage())
        row = judge("as it is", work, outcomes)
        if row.verdict in ("ok", "fixed"):
            healthy[work] = outcomes[1]
        yield row

    mapped = [path for outcome in healthy.values() for path in outcome.mapped]
    drivers = [path for path in mapped if os.path.basename(path).startswith("libcuda.so")]
    if drivers and runner.device != "cpu":
        yield from check_faults(runner, healthy, drivers[0])
    else:
        yield left_out("every fault", "", "not staged", "no work has run on NVIDIA's driver")
