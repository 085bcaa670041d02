"""Hidden drafts, which are renamed once they are whole, and swept away if their process was killed."""

import contextlib
import functools
import os
import platform
import re
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import psutil

from zoo.remote import Url
from zoo.storage.places import Place, fingerprint, remove, writing
from zoo.storage.swapping import swap_in

DRAFT = ".draft-"
_DRAFT_NAME = re.compile(r"\.draft-(?:(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-)?[0-9a-f]{12}(?:\..*)?")
# Another machine's process cannot be asked after, so only age says that it has ended.
_ABANDONED_SECONDS = 7 * 24 * 3600


def draft_name(mark: str) -> str:
    """A name that says which process owns it. `mark` is twelve hexadecimal digits."""
    return f"{DRAFT}{_machine()}-{os.getpid()}-{mark}"


@contextlib.contextmanager
def scratch(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield an unused hidden path in `folder`, and delete whatever is left there afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    _sweep_once(folder, os.getpid())
    draft = folder / (draft_name(uuid.uuid4().hex[:12]) + suffix)
    try:
        yield draft
    finally:
        remove(draft)


@contextlib.contextmanager
def temporary() -> Iterator[Path]:
    """Yield a private folder among the system's temporary files."""
    with writing(Path(tempfile.gettempdir())), scratch(Path(tempfile.gettempdir())) as folder:
        folder.mkdir(mode=0o700)
        yield folder


@contextlib.contextmanager
def whole(target: Place) -> Iterator[Path]:
    """Yield a path beside `target` for a file or a new folder, and rename it once the block succeeds.

    For a URL it is the path of a temporary file, which is then uploaded.
    """
    with writing(target):
        if isinstance(target, Url):
            with temporary() as folder:
                yield folder / "upload"
                target.upload(folder / "upload")
        else:
            with scratch(target.parent, target.suffix) as draft:
                yield draft
                draft.replace(target)


@contextlib.contextmanager
def whole_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `target` and all in it once the block succeeds."""
    with writing(target), scratch(target.parent) as draft, scratch(target.parent) as aside:
        draft.mkdir()
        yield draft
        swap_in(draft, target, aside)


def discard(folder: Path) -> None:
    """Delete a folder, if it is there, so that no reader ever finds half of it under its name."""
    with writing(folder), scratch(folder.parent) as draft, contextlib.suppress(FileNotFoundError):
        folder.rename(draft)


def sweep(folder: Path) -> None:
    """Delete the drafts in a folder that no process will finish."""
    with contextlib.suppress(OSError):
        for draft in list(folder.glob(f"{DRAFT}*")):
            with contextlib.suppress(OSError):  # it is another user's, or another run has swept it
                if _is_abandoned(draft):
                    remove(draft)


@functools.lru_cache(1024)
def _sweep_once(folder: Path, process: int) -> None:
    """Listing a folder for each of the many files that go into it would take quadratic time."""
    sweep(folder)


def _is_abandoned(draft: Path) -> bool:
    if not (owner := _DRAFT_NAME.fullmatch(draft.name)):
        return False
    if owner["machine"] == _machine():
        return not psutil.pid_exists(int(owner["process"]))
    return time.time() - draft.lstat().st_mtime > _ABANDONED_SECONDS


@functools.cache
def _machine() -> str:
    """Containers may share a host's name and its disks, but each numbers its own processes."""
    numbering = Path("/proc/self/ns/pid")
    return fingerprint(platform.node(), numbering.readlink() if numbering.is_symlink() else None)[:8]
