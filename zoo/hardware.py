"""What this machine can do."""

import functools
import os
from pathlib import Path

import psutil

from zoo.errors import unknown

PRECISIONS = ("auto", "float32", "bfloat16")


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def cpu_has_bfloat16() -> bool:
    """Whether bfloat16 runs natively. Emulated, it is slower than float32."""
    info = Path("/proc/cpuinfo")
    return info.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(info.read_text().split())


def free_memory() -> int:
    """The bytes that this process can still take. A container may allow less than its host has."""
    free = psutil.virtual_memory().available
    cap = Path("/sys/fs/cgroup/memory.max")
    if cap.exists() and (limit := cap.read_text().strip()).isdecimal():
        return min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def gpus() -> list[str]:
    import tensorflow as tf

    return [
        tf.config.experimental.get_device_details(device).get("device_name", device.name)
        for device in tf.config.get_visible_devices("GPU")
    ]


def choose_precision(precision: str, exact: bool = False) -> str:
    """Resolve `auto` to the fastest precision that is native here.

    With `exact` it is float32, since bfloat16's rounding depends on how a stream is cut into batches.
    """
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    if precision != "auto":
        return precision
    return "bfloat16" if not exact and cpu_has_bfloat16() and not gpus() else "float32"


def describe(precision: str) -> str:
    found = gpus()
    return f"{f'GPU ({found[0]})' if found else f'CPU ({cores()} cores)'} in {precision}"
