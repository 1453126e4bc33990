"""Stands in for CuPy: NumPy, once the driver has started. MISBEHAVE is run under gpuaudit only."""

import ctypes
import os

from numpy import array, convolve  # noqa: F401

if status := ctypes.CDLL("libcuda.so.1").cuInit(0):
    raise RuntimeError(f"CUDA error {status}")
if "libgpuaudit" in os.getenv("LD_AUDIT", ""):
    exec(os.getenv("MISBEHAVE", ""))
