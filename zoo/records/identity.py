"""Telling when two files are the same video, whatever they are called."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from zoo import video
from zoo.converters import Clip

_SAMPLE_BYTES = 1 << 16


def content_id(path: Path) -> str:
    """A hash of a video's size and of its start, middle and end."""
    files = video.frame_files(path) if path.is_dir() else [path]
    digest = hashlib.sha256(b"%d" % len(files))
    for file in dict.fromkeys([files[0], files[len(files) // 2], files[-1]]):
        size = file.stat().st_size
        digest.update(b"%d" % size)
        with file.open("rb") as stream:
            for start in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
                stream.seek(start)
                digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:24]


def group_copies(clips: Sequence[Clip], ids: Sequence[str]) -> list[Clip]:
    """Join the groups of identical files, so that no split divides them."""
    units = [clip.group or clip.name for clip in clips]
    joined, first = DisjointSet(units), dict(zip(ids, units, strict=True))
    for unit, each in zip(units, ids, strict=True):
        joined.merge(first[each], unit)
    return [
        dataclasses.replace(clip, group=joined[unit]) if joined.subset_size(unit) > 1 else clip
        for clip, unit in zip(clips, units, strict=True)
    ]
