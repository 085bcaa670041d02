"""Folders for things that can be made again. A large kind is capped, and drops what was used longest ago."""

import contextlib
import math
import os
import weakref
from pathlib import Path

from zoo.errors import ZooError
from zoo.storage.drafts import DRAFT, discard, draft_name, sweep, whole
from zoo.storage.places import Place, fingerprint, home, writing
from zoo.storage.space import size_of

DEFAULT_LIMIT_GB = 50.0
_HOLDERS = ".holders"


def cache(kind: str) -> Path:
    return home() / "cache" / kind


def cache_limit() -> float:
    """The most bytes that each kind may take."""
    setting = os.environ.get("ZOO_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        limit = float(setting) * 1e9
    except ValueError:
        limit = math.nan
    if not limit >= 0:
        raise ZooError(f"ZOO_CACHE_GB is {setting!r}. Set it to a number of gigabytes.")
    return limit


def hold(entry: Path, owner: object = None) -> None:
    """Mark an entry as just used, and keep `make_room` from it while `owner`, or else this process, lives."""
    holders = entry.parent / _HOLDERS
    with writing(entry):
        holders.mkdir(parents=True, exist_ok=True)
        sweep(holders)
        mark = holders / f"{draft_name(fingerprint(id(owner))[:12])}.{fingerprint(entry.name)}"
        mark.touch()
        if owner is not None:
            weakref.finalize(owner, mark.unlink, missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            os.utime(entry)


def make_room(entry: Path, size: float) -> None:
    """Drop other entries of its kind, until `entry` can take `size` bytes in all within the limit."""
    sweep(holders := entry.parent / _HOLDERS)
    used = {}
    for other in entry.parent.glob("*"):
        with contextlib.suppress(FileNotFoundError):  # another run has dropped it
            if other.is_dir() and other != holders and not other.name.startswith(DRAFT):
                used[other] = other.stat().st_mtime
    sizes = {other: size_of(other) for other in sorted(used, key=used.__getitem__) if other != entry}
    excess = size + sum(sizes.values()) - cache_limit()
    held = {mark.suffix[1:] for mark in holders.glob(f"{DRAFT}*")}
    for oldest in sizes:
        if excess > 0 and fingerprint(oldest.name) not in held:
            discard(oldest)
            excess -= sizes[oldest]


def on_disk(file: Place) -> Path:
    """A file itself, or a copy in the cache if it is on a store."""
    if isinstance(file, Path):
        return file
    try:
        stat = file.stat()
    except FileNotFoundError as error:
        raise ZooError(f"{file} does not exist. Restore it, or make it again.") from error
    copy = cache("downloads") / fingerprint(str(file), stat) / file.name
    hold(copy.parent)
    if not copy.exists():
        make_room(copy.parent, stat.st_size)
        with whole(copy) as draft:
            file.download(draft)
    return copy
