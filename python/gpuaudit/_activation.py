"""Applies the policy in a running interpreter. The engine decides; this only carries that out."""

from __future__ import annotations

import _imp
import ctypes
import functools
import os
import subprocess
import sys
import threading

from . import _frameworks
from ._files import Error, built_file, effective_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_real_dlopen = ctypes._dlopen  # type: ignore[attr-defined]
_activating = threading.RLock()
_warned: set[str] = set()
_is_active = False


@functools.lru_cache(maxsize=None)
def _engine() -> Any:
    # PyDLL keeps the interpreter's lock, so that no Python thread can fork in mid-question.
    function = ctypes.PyDLL(built_file("lib/libgpuaudit_shim.so")).gpuaudit_ask
    function.restype = ctypes.c_long
    return function


def _ask(name: bytes | None) -> dict[str, list[str]]:
    """The engine's answer, by tag. It is empty if the engine gave up."""
    entries = [key + b"=" + value for key, value in effective_environment().items()]
    environment = (ctypes.c_char_p * (len(entries) + 1))(*entries, None)
    interpreter = os.fsencode(sys.executable or "")
    room, size = 0, 16384
    while size > room:
        room, text = size, ctypes.create_string_buffer(size)
        size = _engine()(name, interpreter, environment, text, ctypes.c_size_t(room))
    answer: dict[str, list[str]] = {}
    for field in text.raw[: max(size, 0)].split(b"\0")[:-1]:
        tag, _, value = os.fsdecode(field).partition(":")
        answer.setdefault(tag, []).append(value)
    for warning in answer.get("warning", []):
        if warning not in _warned and os.getenv("GPUAUDIT_LOG", "").lower() != "off":
            _warned.add(warning)
            print(f"gpuaudit: {warning}", file=sys.stderr)
    return answer


def _prepare(name: str) -> str:
    """Load what opening `name` should bring, and return what to open in its place."""
    answer = _ask(os.fsencode(name))
    for path in answer.get("preload", []):
        try:
            _real_dlopen(path, ctypes.RTLD_LOCAL)
        except OSError:
            break  # The load itself will now fail, or not, as it would have.
    return answer.get("open", [name])[0]


def _dlopen(name: Any, mode: int = ctypes.RTLD_LOCAL) -> Any:
    is_name = isinstance(name, (str, bytes, os.PathLike)) and name and "\0" not in os.fsdecode(name)
    if is_name and not mode & os.RTLD_NOLOAD:
        name = _prepare(os.fsdecode(name))
    return _real_dlopen(name, mode)


def _watch_loads() -> None:
    create_dynamic = _imp.create_dynamic

    def create_prepared(spec: Any, *rest: Any) -> Any:
        if isinstance(spec.origin, str) and "/lib-dynload/" not in spec.origin:
            _prepare(spec.origin)
        return create_dynamic(spec, *rest)

    _imp.create_dynamic = create_prepared
    ctypes._dlopen = _dlopen  # type: ignore[attr-defined]


def _answer_ldconfig(script: str, lines: str) -> None:
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_answered(self: Any, args: Any, *rest: Any, **options: Any) -> None:
        plain = not options.get("shell") and not options.get("executable")
        if plain and isinstance(args, (list, tuple)) and len(args) == 2:
            program, flag = map(os.fsdecode, args)
            if os.path.basename(program) == "ldconfig" and flag in ("-p", "--print-cache"):
                args = ["/bin/sh", "-c", script, "ldconfig", program, lines]
        start(self, args, *rest, **options)

    subprocess.Popen.__init__ = start_answered  # type: ignore[method-assign]


def _runs_under_module() -> bool:
    try:
        with open("/proc/self/maps", "rb") as maps:
            return b"/libgpuaudit.so" in maps.read()
    except OSError:
        return False


def _load_driver() -> None:
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        try:  # noqa: SIM105 (importing contextlib takes time)
            _dlopen(name)
        except OSError:
            pass


def _summary(answer: dict[str, list[str]]) -> str:
    if "wrong" in answer:
        wrong = "; ".join(answer["wrong"])
        return f"active, but {wrong}. Run gpuaudit.enable() and restart Python to mend that."
    fixes = [f"loaded the driver {path}" for path in answer.get("hidden-driver", [])]
    if "ldconfig-lines" in answer:
        fixes.append("made the driver known to ldconfig -p, Triton and the linker")
    return f"active; {', and '.join(fixes) or 'nothing needed fixing so far'}."


def activate() -> None:
    global _is_active
    with _activating:
        if _is_active or _runs_under_module():
            print("gpuaudit: already active.")
            return
        answer = _ask(None)
        if "disabled" in answer:
            print("gpuaudit: not active, because GPUAUDIT_DISABLE is set.")
            return
        if not answer and "libgpuaudit.so" not in os.getenv("LD_AUDIT", ""):
            raise Error("cannot activate: out of memory or file descriptors")
        for name in answer.get("unset", []):
            del os.environ[name]
        for entry in answer.get("set", []):
            name, _, value = entry.partition("=")
            os.environ[name] = value
        if "driver" in answer or "hidden-driver" in answer:
            _load_driver()
        if "ldconfig-lines" in answer:
            _answer_ldconfig(answer["ldconfig-script"][0], answer["ldconfig-lines"][0])
            _frameworks.forget_the_driver_search()
        _watch_loads()
        _is_active = True
    print(f"gpuaudit: {_summary(answer)}")
