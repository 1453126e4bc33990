"""Makes Triton compile, link and import its launcher, which needs a driver but no GPU."""

import importlib.util
import sys
from types import SimpleNamespace


def load(path):
    spec = importlib.util.spec_from_file_location("__triton_launcher", path)
    return importlib.util.module_from_spec(spec)


def build_launcher():
    # Triton 2 asks torch one thing here: whether it is a ROCm build.
    sys.modules.setdefault("torch", SimpleNamespace(version=SimpleNamespace(hip=None)))
    import triton

    release = tuple(int(field) for field in triton.__version__.split(".")[:2])
    signature = {0: "*fp32", 1: "i32"}
    if release < (3, 0):
        from triton.compiler.make_launcher import make_stub

        ids = {"ids_of_tensormaps": None, "ids_of_folded_args": (), "ids_of_const_exprs": ()}
        launch = load(
            make_stub("kernel", signature, {}, *([ids] if release > (2, 1) else []))
        ).launch
    elif release < (3, 7):
        from triton.backends.nvidia.driver import CudaLauncher

        launch = CudaLauncher(SimpleNamespace(signature=signature, constants={}), None).launch
    else:
        # One launcher serves every kernel here.
        from triton.backends.nvidia.driver import CudaUtils

        launch = CudaUtils().launch
    assert callable(launch)
