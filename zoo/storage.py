"""Writing to disk so that everything appears whole or not at all."""

import contextlib
import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from zoo.errors import ZooError, redact

PathLike = str | os.PathLike[str]
DRAFT = ".draft-"


def home() -> Path:
    """The folder for the registry, caches and runs: `$ZOO_HOME`, or `~/.zoo`."""
    return local_path(os.environ.get("ZOO_HOME") or "~/.zoo")


def cache(kind: str) -> Path:
    """A folder for things that can be made again."""
    return home() / "cache" / kind


def local_path(path: PathLike) -> Path:
    """An absolute path. Links stay as they are, since their names may be class names."""
    if "://" in str(path):
        raise ZooError(
            f"{redact(path)} is a URL, but only local paths are supported here. Copy it to a disk."
        )
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


@contextlib.contextmanager
def writing(target: Path) -> Iterator[None]:
    """Turn the system's refusal to write `target` into a user's error."""
    try:
        yield
    except OSError as error:
        raise ZooError(
            f"Cannot write {target}: {error.strerror or error}. "
            "Check the free space and your permissions there, then run again."
        ) from error


@contextlib.contextmanager
def scratch(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield an unused hidden path in `folder`, and delete whatever is left there afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{DRAFT}{uuid.uuid4().hex[:12]}{suffix}"
    try:
        yield draft
    finally:
        remove(draft)


@contextlib.contextmanager
def whole(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` for a file or a folder, and rename it once the block succeeds."""
    with writing(target), scratch(target.parent, target.suffix) as draft:
        yield draft
        draft.replace(target)


@contextlib.contextmanager
def exclusive(target: Path) -> Iterator[None]:
    """Wait until no other run is working on `target`."""
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_name(f".{target.name}.lock"))
        try:
            lock.acquire(timeout=2)
        except Timeout:
            logging.getLogger("zoo").info(f"Waiting for another run that is working on {target}.")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def discard(folder: Path) -> None:
    """Delete a folder so that no reader ever finds half of it under its name."""
    with writing(folder), scratch(folder.parent) as draft:
        folder.rename(draft)


def write_json(path: Path, data: Any) -> None:
    with whole(path) as draft:
        draft.write_text(json.dumps(data, indent=1, default=_plain) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # NumPy's numbers and arrays
        raise ZooError(f"Cannot store {value!r} as JSON. Use numbers, text, lists and dicts.")
    return value.tolist()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ZooError(f"Cannot read {path}: {error}. Restore it, or make it again.") from error


def read_versioned_json(path: Path, newest: int) -> dict[str, Any]:
    """Read one of our JSON formats, refusing one from a later release."""
    data = read_json(path)
    if not isinstance(data, dict) or not isinstance(data.get("format_version"), int):
        raise ZooError(f"{path} has no format_version, so the zoo did not write it. Check the path.")
    if data["format_version"] > newest:
        raise ZooError(
            f"{path} has format version {data['format_version']}, but this release reads up to {newest}. "
            "Upgrade action-zoo."
        )
    return data


def fingerprint(*parts: Any) -> str:
    """A short, stable name for plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def size_of(folder: Path) -> int:
    """The bytes in a folder's files."""
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # another run may be renaming a draft
            total += path.stat().st_size if path.is_file() else 0
    return total


def readable_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def require_space(target: Path, needed: float, remedy: str) -> None:
    """Refuse a job that would fill the disk."""
    free = shutil.disk_usage(next(path for path in (target, *target.parents) if path.exists())).free
    if needed > free:
        raise ZooError(
            f"{target} needs about {readable_size(needed)}, but the disk has {readable_size(free)}. {remedy}"
        )
