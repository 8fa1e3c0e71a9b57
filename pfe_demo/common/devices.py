"""Device, dtype and thread count selection."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any


def is_cuda_available() -> bool:
    # Importing torch takes seconds, so detect a CPU-only build from its version string.
    if version("torch").endswith("+cpu"):
        return False
    import torch

    return torch.cuda.is_available()


def select_device(requested_device: str | None = None) -> str:
    """Return `requested_device`, or by default "cuda" if it is available and "cpu" otherwise."""
    return requested_device or ("cuda" if is_cuda_available() else "cpu")


def select_compute_dtype(device: str) -> Any:
    """Return bf16 if `device` supports it natively, otherwise fp32. T5 overflows in fp16."""
    import torch

    native_bf16 = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native_bf16 else torch.float32


def get_thread_count() -> int:
    """Return OMP_NUM_THREADS, or else the number of physical cores within the container's CPU quota.

    torch and ONNX Runtime count the host's cores, and are throttled when the quota is lower.
    """
    import joblib

    configured = os.environ.get("OMP_NUM_THREADS", "")
    return (configured.isdecimal() and int(configured)) or joblib.cpu_count(only_physical_cores=True)


def limit_torch_threads(max_count: int | None = None) -> None:
    """Lower torch's thread count to `max_count`, by default `get_thread_count()`, here and in later threads."""
    import torch

    torch.set_num_threads(min(torch.get_num_threads(), max_count or get_thread_count()))


@contextmanager
def use_all_torch_threads() -> Iterator[None]:
    """Run a large torch model on `get_thread_count()` threads, even where the server has limited torch to one."""
    import torch

    previous_count = torch.get_num_threads()
    torch.set_num_threads(get_thread_count())
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run numpy's products on one thread. Idle BLAS threads spin, which halves the speed of torch between products."""
    with _get_threadpool_controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _get_threadpool_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
