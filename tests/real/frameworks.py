"""Takes a framework as far as it goes without a GPU: frameworks.py NAME

Prints what it reports, and then the NVIDIA libraries that are mapped.
"""

import ctypes
import re
import sys


def torch():
    import torch

    return torch.version.cuda, torch.cuda.is_available(), torch.ones(2).sum().item()


def jax():
    import jax_plugins.xla_cuda12 as plugin
    from jax_cuda12_plugin import _versions

    plugin._load_nvidia_libraries()
    return _versions.cusparse_get_version(), _versions.cudnn_get_version()


def tensorflow():
    import tensorflow as tf

    return tf.config.list_physical_devices("GPU"), tf.ones(2).numpy().sum().item()


def cupy():
    import cupy
    from cupy_backends.cuda.libs import cusolver, cusparse  # noqa: F401

    return cupy.cuda.nvrtc.getVersion(), cupy.cuda.get_local_runtime_version()


def numba():
    from numba import cuda, float32

    ptx, _ = cuda.compile_ptx(lambda x: x * 2, (float32,), device=True, cc=(8, 0))
    return re.search(r"V[\d.]+", ptx)[0]


def ctranslate2():
    import ctranslate2

    # Its library has a stand-in for each cuBLAS function, which opens the real one by name.
    with open("/proc/self/maps") as maps:
        library = next(line.split()[-1] for line in maps if "libctranslate2" in line)
    status = ctypes.CDLL(library).cublasCreate_v2(ctypes.byref(ctypes.c_void_p()))
    return ctranslate2.get_cuda_device_count(), status


def onnxruntime():
    import onnxruntime
    from onnxruntime.datasets import get_example

    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    return onnxruntime.InferenceSession(
        get_example("mul_1.onnx"), providers=providers
    ).get_providers()


def pathfinder():
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return [load_nvidia_dynamic_lib(name).found_via for name in ("cudart", "cublas")]


def tensorflow_cudnn():
    import tensorflow as tf

    # Without a GPU TensorFlow stops before cuDNN. Its stand-in for this function opens it by name.
    found = set()
    with open("/proc/self/maps") as maps:
        paths = {line.split()[-1] for line in maps if "/libtensorflow_" in line}
    for path in sorted(paths):
        get_version = getattr(ctypes.CDLL(path), "cudnnGetVersion", None)
        if get_version is not None:
            found.add(get_version())
    return found, tf.ones(2).numpy().sum().item()


def jax_cudnn():
    import jax_plugins.xla_cuda12 as plugin

    plugin._load_nvidia_libraries()
    plugin._import_extensions()
    return plugin.cuda_versions.cudnn_get_version()


def torch_cudnn():
    import torch

    return torch._C._cudnn.getRuntimeVersion(), torch.ones(2).sum().item()


def vllm():
    import torch
    import vllm
    from vllm.platforms import cuda  # noqa: F401

    return vllm.__version__, torch.version.cuda, torch.ones(2).sum().item()


def cupy_and_bitsandbytes():
    import bitsandbytes
    import cupy
    import torch

    return bitsandbytes.__version__, cupy.__version__, torch.version.cuda


def cupy_alone():
    import cupy

    return cupy.cuda.nvrtc.getVersion()


def pathfinder_toolkit():
    from cuda import pathfinder

    return (
        pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path,
        pathfinder.find_nvidia_binary_utility("nvdisasm"),
        pathfinder.find_nvidia_header_directory("cccl"),
    )


result = globals()[sys.argv[1]]()
print("result", result)
with open("/proc/self/maps") as maps:
    paths = {
        line.split()[-1] for line in maps if re.search(r"/lib(cu[bdfprs]|nv|nccl)[^/]*$", line)
    }
for path in sorted(paths):
    print("mapped", path)
