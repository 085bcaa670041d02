"""Writing to a disk or a store so that everything appears whole or not at all."""

import contextlib
import hashlib
import json
import logging
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from zoo.errors import ZooError, redact
from zoo.remote import Url

PathLike = str | os.PathLike[str]
Place = Path | Url
DRAFT = ".draft-"
_DEFAULT_HOME = "~/.zoo"


def named_home() -> Place:
    """`$ZOO_HOME`, or `~/.zoo`."""
    return locate(os.environ.get("ZOO_HOME") or _DEFAULT_HOME)


def home() -> Path:
    """The folder for caches, logs and reports, which stay on this machine when `$ZOO_HOME` is a URL."""
    place = named_home()
    return place if isinstance(place, Path) else local_path(_DEFAULT_HOME)


def cache(kind: str) -> Path:
    """A folder for things that can be made again."""
    return home() / "cache" / kind


def locate(place: PathLike) -> Place:
    """An absolute path, or a URL on a store."""
    return Url.parse(os.fspath(place)) or local_path(place)


def local_path(path: PathLike) -> Path:
    """An absolute path. Links stay as they are, since their names may be class names."""
    if "://" in str(path):
        raise ZooError(
            f"{redact(path)} is a URL. Only records and the registry can be remote, on gs:// or s3://. "
            "Use a path on this machine."
        )
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


@contextlib.contextmanager
def writing(target: Place) -> Iterator[None]:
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
def whole(target: Place) -> Iterator[Path]:
    """Yield a path beside `target` for a file or a folder, and rename it once the block succeeds.

    For a URL it is the path of a temporary file, which is then uploaded.
    """
    with writing(target):
        if isinstance(target, Url):
            with tempfile.TemporaryDirectory() as folder:
                yield Path(folder, "upload")
                target.upload(Path(folder, "upload"))
        else:
            with scratch(target.parent, target.suffix) as draft:
                yield draft
                draft.replace(target)


def on_disk(file: Place) -> Path:
    """A file itself, or a copy in the cache if it is on a store."""
    if isinstance(file, Path):
        return file
    try:
        copy = cache("downloads") / fingerprint(str(file), file.stat()) / file.name
    except FileNotFoundError as error:
        raise ZooError(f"{file} does not exist. Restore it, or make it again.") from error
    if not copy.exists():
        with whole(copy) as draft:
            file.download(draft)
    return copy


def files_in(folder: Place) -> Iterator[str]:
    """The paths of all files below a folder, from there and with `/` between."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in files_in(entry))
        else:
            yield entry.name


@contextlib.contextmanager
def exclusive(target: Place) -> Iterator[None]:
    """Wait until no other run is working on `target`. For a URL, that means runs on this machine."""
    with writing(target):
        beside = target if isinstance(target, Path) else home() / "locks" / fingerprint(str(target))
        beside.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(beside.with_name(f".{beside.name}.lock"))
        try:
            lock.acquire(timeout=2)
        except Timeout:
            logging.getLogger("zoo").info(f"Waiting for another run that is working on {target}.")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def remove(path: Place) -> None:
    """Delete a file or a folder, if it is there."""
    if isinstance(path, Url):
        path.remove()
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def discard(folder: Path) -> None:
    """Delete a folder so that no reader ever finds half of it under its name."""
    with writing(folder), scratch(folder.parent) as draft:
        folder.rename(draft)


def write_json(path: Place, data: Any) -> None:
    with whole(path) as draft:
        draft.write_text(json.dumps(data, indent=1, default=_plain) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # NumPy's numbers and arrays
        raise ZooError(f"Cannot store {value!r} as JSON. Use numbers, text, lists and dicts.")
    return value.tolist()


def read_json(path: Place) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ZooError(f"Cannot read {path}: {error}. Restore it, or make it again.") from error


def read_versioned_json(path: Place, newest: int) -> dict[str, Any]:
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


def require_space(target: Place, needed: float, remedy: str) -> None:
    """Refuse a job that would fill the disk."""
    if isinstance(target, Url):
        return
    free = shutil.disk_usage(next(path for path in (target, *target.parents) if path.exists())).free
    if needed > free:
        raise ZooError(
            f"{target} needs about {readable_size(needed)}, but the disk has {readable_size(free)}. {remedy}"
        )
