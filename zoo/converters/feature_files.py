"""Finding and checking folders of `.npy` features, with an array `[chunks, size]` for each video."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from zoo.converters.listing import Listing
from zoo.converters.walk import files_named
from zoo.errors import ZooError, some
from zoo.progress import log

TARGETS_NAME = r".*(target|label).*"
MAX_GAP = 2  # chunks; extractors round the end of a video differently
Streams = tuple[tuple[str, Path], ...]


def arrays_in(folder: Path) -> dict[str, Path]:
    """The `.npy` files of a folder, by their video's name."""
    return {path.stem: path for path in files_named(folder, r".+\.npy")} if folder.is_dir() else {}


def open_array(path: Path) -> np.ndarray:
    """A table of numbers, mapped and not yet read."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # reads neither pickles nor archives
    except Exception as error:  # a damaged header can fail in many ways
        raise ZooError(f"Cannot read {path}: {error}. Save an array of numbers with numpy.save.") from error
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise ZooError(
            f"{path} holds {array.dtype} of shape {list(array.shape)}. Save numbers of shape [chunks, size]."
        )
    return array


def stream_folders(source: Path) -> list[Path]:
    """The folders of arrays that are not targets; failing those, `source` itself if it holds arrays."""
    inside = [path for path in files_named(source, f"(?!{TARGETS_NAME}).*") if any(path.glob("[!.]*.npy"))]
    return inside or [source] * bool(arrays_in(source))


def find_features(source: Path) -> dict[str, Streams]:
    """The files of each video that every stream has."""
    streams = {stream: arrays_in(folder) for stream, folder in _name_streams(source).items()}
    names = [set(files) for files in streams.values()]
    shared = set.intersection(*names)
    if not shared:
        raise ZooError(f"No file is in both stream folders of {source}. Give a video's files the same name.")
    if partial := sorted(set.union(*names) - shared):
        log.warning(f"Leaving out videos that only one stream has: {some(partial)}.")
    return {
        name: tuple((stream, files[name]) for stream, files in streams.items()) for name in sorted(shared)
    }


def with_features(listing: Listing, features: Mapping[str, Streams]) -> Listing:
    """Give each clip its files, once their shapes are seen to agree."""
    first: dict[str, tuple[Path, int]] = {}
    for clip in listing.clips:
        for stream, path in features[clip.name]:
            chunks, size = open_array(path).shape
            other, usual = first.setdefault(stream, (path, size))
            if size != usual:
                raise ZooError(
                    f"{path} has {size} values in a row, but {other} has {usual}. "
                    "Extract a stream with one network, and save it as [chunks, size]."
                )
            if path != clip.path:
                require_length(path, chunks, clip.path)
    clips = tuple(replace(clip, features=features[clip.name]) for clip in listing.clips)
    return replace(listing, format="features", clips=clips)


def require_length(path: Path, chunks: int, other: Path) -> None:
    if abs(chunks - (wanted := len(open_array(other)))) > MAX_GAP:
        raise ZooError(
            f"{path} has {chunks} chunks, but {other} has {wanted}. Make both from one video, at one rate."
        )


def _name_streams(source: Path) -> dict[str, Path]:
    folders = stream_folders(source)
    named = {}
    for stream, pattern in (("rgb", "rgb"), ("flow", "(?<!tensor)flow")):
        fitting = [path for path in folders if re.search(pattern, path.name.lower())]
        if len(fitting) > 1:
            raise ZooError(
                f"{source} has several {stream} folders: {some(path.name for path in fitting)}. "
                "Give a folder with one of each stream; links will do."
            )
        if fitting:
            named[stream] = fitting[0]
    if len(folders) == 1 and len(named) != 1:  # joined streams are one stream
        return {"rgb": folders[0]}
    if not named or len(set(named.values())) < len(named):
        raise ZooError(
            f"{source} has no folders of .npy files named for one stream each. "
            "Lay the features out as rgb/VIDEO.npy and flow/VIDEO.npy."
        )
    if unused := [path.name for path in folders if path not in named.values()]:
        log.warning(f"Leaving out folders that are named for neither rgb nor flow: {some(unused)}.")
    return named
