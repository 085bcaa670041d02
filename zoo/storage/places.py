"""Paths on this machine, and URLs on stores."""

import contextlib
import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zoo.errors import ZooError, redact
from zoo.remote import Url

PathLike = str | os.PathLike[str]
Place = Path | Url
_DEFAULT_HOME = "~/.zoo"
_FULL = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


def named_home() -> Place:
    """`$ZOO_HOME`, or `~/.zoo`."""
    return locate(os.environ.get("ZOO_HOME") or _DEFAULT_HOME)


def home() -> Path:
    """The folder for caches, logs and reports, which stay on this machine when `$ZOO_HOME` is a URL."""
    place = named_home()
    return place if isinstance(place, Path) else local_path(_DEFAULT_HOME)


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


def fingerprint(*parts: Any) -> str:
    """A short, stable name for plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


@contextlib.contextmanager
def writing(target: Place) -> Iterator[None]:
    """Turn the system's refusal to write `target` into a user's error."""
    with filling(target):
        try:
            yield
        except OSError as error:
            raise _unwritable(target, error.strerror or error) from error


@contextlib.contextmanager
def filling(target: Place) -> Iterator[None]:
    """The same for a full disk alone, which TensorFlow and HDF5 report in errors of their own."""
    try:
        yield
    except ZooError:
        raise
    except Exception as error:
        if cause := next((words for words in _FULL if words in str(error)), None):
            raise _unwritable(target, cause) from error
        raise


def _unwritable(target: Place, cause: object) -> ZooError:
    return ZooError(
        f"Cannot write {target}: {cause}. Check the free space and your permissions there, then run again."
    )


def files_in(folder: Place) -> Iterator[str]:
    """The paths of all files below a folder, from there and with `/` between."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in files_in(entry))
        else:
            yield entry.name


def remove(path: Place) -> None:
    """Delete a file or a folder, if it is there."""
    if isinstance(path, Url):
        path.remove()
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
