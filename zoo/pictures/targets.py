"""Where a picture or an overlay may be written."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import av
from PIL import Image

from zoo import storage
from zoo.errors import ZooError

# Stored as each file's comment. It is how an earlier result is told from a user's own footage.
SIGNATURE = "Drawn by action-zoo"
PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def video_target(path: storage.PathLike, sources: Iterable[storage.PathLike]) -> Path:
    target = _target(path, sources, [".mp4"])
    if target.exists() and _video_comment(target) != SIGNATURE:
        raise _not_ours(path)
    return target


def picture_target(path: storage.PathLike, sources: Iterable[storage.PathLike]) -> Path:
    sources = list(sources)
    target = _target(path, sources, PICTURE_FORMATS)
    if _is_among(target.parent, sources):
        raise ZooError(f"{path} would become a frame of the folder that is being read. Name another place.")
    if target.exists() and _picture_comment(target) not in (SIGNATURE, SIGNATURE.encode()):
        raise _not_ours(path)
    return target


def _target(path: storage.PathLike, sources: Iterable[storage.PathLike], suffixes: Iterable[str]) -> Path:
    target = storage.local_path(path)
    if target.suffix.lower() not in suffixes:
        raise ZooError(f"Cannot write {path}. Its name must end in {' or '.join(suffixes)}.")
    with storage.writing(target):
        if target.is_dir() or not target.parent.is_dir():
            raise ZooError(f"Cannot write {path}. Give the name of a file in a folder that exists.")
    if _is_among(target, sources):
        raise ZooError(f"{path} is the video that is being read. Name another file.")
    return target


def _is_among(path: Path, others: Iterable[storage.PathLike]) -> bool:
    for other in others:
        with contextlib.suppress(OSError):
            if path.samefile(other):
                return True
    return False


def _video_comment(path: Path) -> str | None:
    try:
        with av.open(f"file:{path}", format="mp4") as file:
            return file.metadata.get("comment")
    except (av.FFmpegError, OSError, UnicodeError):
        return None


def _picture_comment(path: Path) -> str | bytes | None:
    try:
        with Image.open(path, formats=list(PICTURE_FORMATS.values())) as picture:
            return picture.info.get("comment")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _not_ours(path: storage.PathLike) -> ZooError:
    return ZooError(f"{path} exists, and the zoo did not draw it. Name another file, or delete that one.")
