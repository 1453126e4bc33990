"""What frameworks remember from before activation. None of them is imported for this."""

import sys


def _clear_caches(owner: object, *names: str) -> None:
    for name in names:
        getattr(getattr(owner, name, None), "cache_clear", lambda: None)()


def _stop_compile_workers() -> None:
    """Inductor's workers keep their first environment; it starts new ones when it needs them."""
    # The class moved in torch 2.4.
    for name in ("torch._inductor.async_compile", "torch._inductor.codecache"):
        module = sys.modules.get(name)
        compiler = getattr(module, "AsyncCompile", None)
        if compiler is None:
            continue
        if hasattr(module, "shutdown_compile_workers"):
            module.shutdown_compile_workers()  # type: ignore[union-attr]
        elif compiler.process_pool.cache_info().currsize:
            compiler.process_pool().shutdown()
        _clear_caches(compiler, "process_pool")
        return


def forget_the_driver_search() -> None:
    # Triton's search may have succeeded with a directory that the linker cannot use.
    for name in ("triton.common.build", "triton.backends.nvidia.driver"):
        _clear_caches(sys.modules.get(name), "libcuda_dirs", "library_dirs")
    try:
        _stop_compile_workers()
    except Exception as error:  # These are torch's internals, which change.
        print(
            f"gpuaudit: Inductor's compile workers were not restarted: {error!r}", file=sys.stderr
        )
