"""How much room things take, and whether there is enough."""

import contextlib
import shutil
from pathlib import Path

from zoo.errors import ZooError
from zoo.remote import Url
from zoo.storage.places import Place


def size_of(folder: Path) -> int:
    """The bytes in a folder's files."""
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # another run may be renaming a draft
            total += path.stat().st_size if path.is_file() else 0
    return total


def readable_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def require_space(target: Place, needed: float, remedy: str) -> None:
    """Refuse a job that would fill the disk."""
    if isinstance(target, Url):
        return
    free = shutil.disk_usage(next(path for path in (target, *target.parents) if path.exists())).free
    if needed > free:
        raise ZooError(
            f"{target} needs about {readable_size(needed)}, but the disk has {readable_size(free)}. {remedy}"
        )
