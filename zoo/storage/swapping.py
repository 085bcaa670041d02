"""Putting one folder in the place of another, which a plain rename cannot do."""

import ctypes
import os
import sys
from pathlib import Path

_WORKING_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS


def swap_in(new: Path, target: Path, aside: Path) -> None:
    """Rename `new` to `target`, and what was there to `aside`.

    On the local disks of Linux and macOS, there is no moment at which `target` is missing.
    """
    if not target.exists():
        new.rename(target)
    elif _exchange(new, target):
        new.rename(aside)
    else:
        target.rename(aside)
        try:
            new.rename(target)
        except BaseException:
            aside.rename(target)
            raise


def _exchange(one: Path, other: Path) -> bool:
    """Whether the system swapped the two in one step."""
    system = None if sys.platform == "win32" else ctypes.CDLL(None)
    first, second = os.fsencode(one), os.fsencode(other)
    if on_linux := getattr(system, "renameat2", None):
        return not on_linux(_WORKING_FOLDER, first, _WORKING_FOLDER, second, _EXCHANGE)
    if on_macos := getattr(system, "renamex_np", None):
        return not on_macos(first, second, _EXCHANGE)
    return False
