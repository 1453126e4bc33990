"""The work that is run with gpuaudit and without. As a program, it does one piece of it.

Each piece returns a list of numbers. Its inputs are small whole numbers, so that the results do not
depend on the precision or the order of additions that a library picks.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

GPU_LIBRARY = re.compile(r"lib(cu(?!rl|ps|rses)|nv|nccl|npp|amd|hip|hsa|roc|rccl|MIOpen).*\.so")

SIDE = 32
MATRIX = [[float((row * 7 + column * 3) % 5 - 1) for column in range(SIDE)] for row in range(SIDE)]

# Thread i stores i * i.
SQUARES_PTX = b"""
.version 6.3
.target sm_50
.address_size 64
.visible .entry squares(.param .u64 out) {
  .reg .b32 %i, %square;
  .reg .b64 %base, %offset, %address;
  ld.param.u64 %base, [out];
  cvta.to.global.u64 %base, %base;
  mov.u32 %i, %tid.x;
  mul.lo.u32 %square, %i, %i;
  mul.wide.u32 %offset, %i, 4;
  add.u64 %address, %base, %offset;
  st.global.u32 [%address], %square;
  ret;
}
"""


def driver_kernel(_device: str) -> list[float]:
    """Compiles and launches a kernel with NVIDIA's driver alone."""
    cuda = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        if status := getattr(cuda, function)(*arguments):
            raise RuntimeError(f"{function} returned CUDA error {status}")

    gpu, memory, squares = ctypes.c_int(), ctypes.c_uint64(), (ctypes.c_uint32 * SIDE)()
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    size = ctypes.c_size_t(ctypes.sizeof(squares))
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(gpu), 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), gpu)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), SQUARES_PTX)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"squares")
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    call("cuLaunchKernel", kernel, 1, 1, 1, SIDE, 1, 1, 0, None, parameters, None)
    call("cuMemcpyDtoH_v2", squares, memory, size)
    return list(squares)


def flat(*arrays: Any) -> list[float]:
    return [number for array in arrays for number in array.reshape(-1).tolist()]


def torch_product_and_convolution(device: str) -> list[float]:
    torch = import_module("torch")
    matrix = torch.tensor(MATRIX, device=device)
    image, filters = matrix.reshape(1, 4, 16, 16), matrix.reshape(-1)[:144].reshape(4, 4, 3, 3)
    return flat(matrix @ matrix, torch.nn.functional.conv2d(image, filters))


def torch_compile(device: str) -> list[float]:
    torch = import_module("torch")
    compiled = torch.compile(lambda matrix: (matrix * 2 + 1).relu().sum(0), fullgraph=True)
    return flat(compiled(torch.tensor(MATRIX, device=device)))


# Triton reads a kernel's source, annotations included, and looks up its names among the globals.
tl: Any = None


def product_kernel(source, target):  # type: ignore[no-untyped-def]
    places = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    matrix = tl.load(source + places)
    tl.store(target + places, tl.dot(matrix, matrix))


def triton_product(device: str) -> list[float]:
    global tl
    torch, triton, tl = map(import_module, ("torch", "triton", "triton.language"))
    matrix = torch.tensor(MATRIX, device=device)
    product = torch.zeros_like(matrix)
    triton.jit(product_kernel)[(1,)](matrix, product)
    return flat(product)


def jax_product_and_convolution(device: str) -> list[float]:
    jax, numpy = import_module("jax"), import_module("jax.numpy")
    # Naming the device keeps JAX from falling back to the CPU.
    matrix = jax.device_put(
        numpy.array(MATRIX), jax.devices("cpu" if device == "cpu" else "gpu")[0]
    )
    image, filters = matrix.reshape(1, 4, 16, 16), matrix.reshape(-1)[:144].reshape(4, 4, 3, 3)
    return flat(
        jax.jit(numpy.matmul)(matrix, matrix), jax.lax.conv(image, filters, (1, 1), "VALID")
    )


def cupy_product_and_convolution(_device: str) -> list[float]:
    cupy = import_module("cupy")
    matrix = cupy.array(MATRIX, dtype="float32")
    return flat(matrix @ matrix * 2 + 1, cupy.convolve(matrix[0], matrix[1][:5]))


@dataclass(frozen=True)
class Work:
    name: str
    function: Callable[[str], list[float]]
    modules: tuple[str, ...]
    runs_on_cpu: bool = True
    # Whether it can be tried again after it has failed. A CUDA runtime never looks a second time.
    can_retry: bool = False


DRIVER = Work("driver", driver_kernel, (), runs_on_cpu=False, can_retry=True)
WORKS = (
    DRIVER,
    Work("torch", torch_product_and_convolution, ("torch",)),
    Work("torch.compile", torch_compile, ("torch",), can_retry=True),
    Work("Triton", triton_product, ("triton", "torch"), can_retry=True),
    Work("JAX", jax_product_and_convolution, ("jax",)),
    Work("CuPy", cupy_product_and_convolution, ("cupy",), runs_on_cpu=False),
)


@dataclass
class Outcome:
    numbers: list[float] = field(default_factory=list)
    # Empty if the work was done.
    error: str = ""
    mapped: list[str] = field(default_factory=list)

    def libraries(self) -> set[str]:
        return {path for path in self.mapped if GPU_LIBRARY.match(os.path.basename(path))}

    def has(self, name: str) -> bool:
        return any(os.path.basename(path) == name for path in self.mapped)


def attempt(work: Work, device: str) -> Outcome:
    outcome = Outcome()
    try:
        outcome.numbers = work.function(device)
    except Exception as error:
        outcome.error = " ".join(f"{type(error).__name__}: {error}".split())
    with open("/proc/self/maps", errors="replace") as maps:
        outcome.mapped = sorted({line[line.find("/") : -1] for line in maps if ".so" in line})
    return outcome


def run_as_child(request: dict[str, Any]) -> None:
    """Writes the outcome to a file, and with `package` also that of a retry after activate()."""
    work = next(work for work in WORKS if work.name == request["work"])
    if request["package"]:
        # ld.so has read this already. Newer releases of Triton would find the driver along it.
        os.environ.pop("LD_LIBRARY_PATH", None)
    outcomes = [attempt(work, request["device"])]
    if request["package"]:
        del os.environ["GPUAUDIT_DISABLE"]
        sys.path.insert(0, request["package"])
        import_module("gpuaudit").activate()
        outcomes.append(attempt(work, request["device"]))
    Path(request["answer"]).write_text(json.dumps([vars(outcome) for outcome in outcomes]))


if __name__ == "__main__":
    run_as_child(json.loads(sys.argv[1]))
