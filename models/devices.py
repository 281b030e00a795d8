"""Which device runs a network."""

import ctypes
import re
import sys

from framebank.errors import UsageError


def resolve_device(name: str) -> str:
    """Turn `auto` into `cuda` or `cpu`, and refuse a device that this machine lacks."""
    if name == "cpu":
        return name
    if name == "auto":
        return "cuda" if gpu_count() else "cpu"
    named = re.fullmatch(r"cuda(?::(0|[1-9][0-9]*))?", name)
    if named is None:
        raise UsageError(f"the device is {name!r}; choose from auto, cpu, cuda, cuda:N")
    if int(named[1] or 0) >= gpu_count():
        raise UsageError(f"the device is {name!r}, but torch finds {gpu_count()} GPUs; use --device auto")
    return name


def gpu_count() -> int:
    try:
        # Looking for the driver first spares machines without one the seconds that torch takes to import.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
