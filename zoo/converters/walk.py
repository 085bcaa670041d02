"""Walking a folder for its videos, folders of frames and annotation files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from zoo.errors import ZooError
from zoo.progress import log
from zoo.video.files import is_image_file, is_video_file

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def find_videos(source: Path) -> dict[str, Path]:
    """Every video and folder of frames under `source`, by its relative POSIX path. Links are followed."""
    videos = dict(_walk(source, "", frozenset()))
    if not videos:
        raise ZooError(
            f"{source} holds no videos and no folders of frames. "
            "Check the path, and unpack any archives in it."
        )
    return videos


def holds_video_files(source: Path) -> bool:
    return any(path.is_file() for _, path in _walk(source, "", frozenset()))


def files_named(annotations: Path, pattern: str) -> list[Path]:
    """The files of a folder, or the file itself, if `pattern` matches the whole name."""
    try:
        paths = sorted(annotations.iterdir()) if annotations.is_dir() else [annotations]
    except OSError as error:
        raise ZooError(f"Cannot read {annotations}: {error.strerror}. Check its permissions.") from error
    return [
        path
        for path in paths
        if re.fullmatch(pattern, path.name, re.IGNORECASE) and not _is_clutter(path.name)
    ]


def _is_clutter(name: str) -> bool:
    """What systems and office programs leave beside people's files."""
    return name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[tuple[str, Path]]:
    real = folder.resolve()
    if real in ancestors:  # a link back up the tree
        return
    try:
        with os.scandir(folder) as scan:
            entries = sorted((entry.name, entry.is_dir(), entry.is_file()) for entry in scan)
    except OSError as error:
        log.warning(f"Leaving out {folder}: {error.strerror}.")
        return
    has_images = has_videos = False
    for name, is_folder, is_file in entries:
        if _is_clutter(name):
            continue
        path = folder / name
        if is_folder:
            for video in _walk(path, f"{prefix}{name}/", ancestors | {real}):
                has_videos = True
                yield video
        elif not is_file:
            log.warning(f"Leaving out {path}: it is a broken link, or not a regular file.")
        elif is_video_file(path):
            has_videos = True
            yield prefix + name, path
        else:
            has_images = has_images or is_image_file(path)
    # Pictures beside videos are thumbnails.
    if has_images and not has_videos and prefix:
        yield prefix[:-1], folder
