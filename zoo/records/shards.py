"""Videos to one shard of records."""

import dataclasses
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf

from zoo import storage, video
from zoo.card import SHORT_SIDE
from zoo.converters import Clip
from zoo.errors import ZooError, require_between
from zoo.records import schema
from zoo.records.manifest import Part, StoredClip

RECORD_FRAMES = 512
RECORD_BYTES = 16 << 20


@dataclass(frozen=True)
class StoreOptions:
    """How frames are stored: the most pixels on the short side, the most a second, and JPEG quality."""

    short_side: int = SHORT_SIDE
    max_rate: float = 30.0
    quality: int = 90

    def __post_init__(self) -> None:
        require_between(self, short_side=(8, math.inf), max_rate=(0.01, math.inf), quality=(1, 100))


@dataclass(frozen=True)
class Source:
    """A readable video, and about how many bytes its records will take."""

    clip: Clip
    duration: float
    size: tuple[int, int]
    estimate: int
    content_id: str


def to_jpeg(frame: np.ndarray, quality: int) -> bytes:
    blue_first = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def runs_of_frames(path: Path, options: StoreOptions) -> Iterator[list[tuple[int, bytes]]]:
    """A video's (microseconds, JPEG) pairs, in runs that each fit one record."""
    run: list[tuple[int, bytes]] = []
    size = 0
    for seconds, frame in video.frames(
        path, short_side=options.short_side, max_rate=options.max_rate, threads=1
    ):
        if len(run) == RECORD_FRAMES or size >= RECORD_BYTES:
            yield run
            run, size = [], 0
        run.append((schema.microseconds(seconds), to_jpeg(frame, options.quality)))
        size += len(run[-1][1])
    yield run


def write_shard(
    path: Path,
    sources: Sequence[Source],
    classes: Sequence[str],
    options: StoreOptions,
    on_record: Callable[[int], None],
) -> list[dict]:
    """Write a shard whole, and return its entries for the index.

    `on_record` is told each record's bytes, and may raise to stop the work.
    """
    entries, offset = [], 0
    try:
        with storage.whole(path) as draft, tf.io.TFRecordWriter(str(draft)) as writer:
            for source in sources:
                clip, digest, parts, frames = source.clip, hashlib.sha256(), [], 0
                for part, run in enumerate(runs_of_frames(clip.path, options)):
                    label = classes.index(clip.label)
                    record = schema.encode(
                        run, name=clip.name, label=label, text=clip.label, part=part, size=source.size
                    )
                    writer.write(record)
                    parts.append(Part(offset, run[0][0]))
                    offset += len(record) + schema.FRAMING_BYTES
                    frames += len(run)
                    for time, jpeg in run:
                        digest.update(b"%d" % time + jpeg)
                    on_record(len(record))
                digest.update(b"%f" % source.duration)
                assert clip.split is not None
                stored = StoredClip(
                    *(clip.name, clip.label, clip.split, clip.group, source.duration, frames, *source.size),
                    digest=digest.hexdigest()[:24],
                    source=source.content_id,
                    shard=path.name,
                    parts=tuple(parts),
                )
                entries.append(dataclasses.asdict(stored))
    except tf.errors.OpError as error:
        raise ZooError(f"Cannot write {path}: {error.message}. Make room, then run again.") from error
    return entries
