"""Stands in for torch, on NumPy. Its compile() looks for the driver with the real Triton's code."""

import ctypes
import functools
from types import SimpleNamespace

import numpy

version = SimpleNamespace(hip=None)


class Tensor(numpy.ndarray):
    def relu(self):
        return self.clip(min=0)


# As a CUDA runtime does, it remembers a failure.
@functools.cache
def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def tensor(rows, device):
    assert device == "cuda" and has_gpu(), "Found no NVIDIA driver on your system"
    return numpy.array(rows).view(Tensor)


def conv2d(image, filters):
    windows = numpy.lib.stride_tricks.sliding_window_view(image, filters.shape[2:], axis=(2, 3))
    return numpy.einsum("nchwij,ocij->nohw", windows, filters)


def compile(function, fullgraph):
    from triton.common.build import libcuda_dirs

    libcuda_dirs()
    return function


nn = SimpleNamespace(functional=SimpleNamespace(conv2d=conv2d))
