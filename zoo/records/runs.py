"""A video or its features, cut into runs that each fit one record."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from zoo import video
from zoo.card import BOXES, CHUNK_SECONDS, MAX_RATE, SHORT_SIDE
from zoo.converters import Clip
from zoo.converters.boxes import BoxTable, read_boxes
from zoo.errors import ZooError, require_between
from zoo.records import schema
from zoo.records.packed import video_of
from zoo.records.schema import Run
from zoo.records.signature import thumbnail
from zoo.video import flow as optical
from zoo.video.person import Person

RECORD_FRAMES = 512
RECORD_BYTES = 16 << 20
RECORD_CHUNKS = 64


@dataclass(frozen=True)
class StoreOptions:
    """How frames are stored: the longest short side, the most a second, JPEG quality, and which flow.

    Attributes:
        person: the person crop, as a card names it.
        boxes, boxes_digest: the path of its table, and a hash of the boxes, which is filled in.
    """

    short_side: int = SHORT_SIDE
    max_rate: float = MAX_RATE
    quality: int = 90
    flow: str | None = None
    person: str | None = None
    boxes: str | None = None
    boxes_digest: str | None = None

    def __post_init__(self) -> None:
        require_between(self, short_side=(8, math.inf), max_rate=(0.01, math.inf), quality=(1, 100))
        if self.flow is not None:
            optical.check_kind(self.flow)
        if self.person == BOXES:
            object.__setattr__(self, "boxes_digest", self._table.digest)

    def person_in(self, path: Path) -> Person | None:
        return self._table.of(path) if self.person == BOXES else self.person

    @functools.cached_property
    def _table(self) -> BoxTable:
        if self.boxes is None:
            raise ZooError(
                "Cropping by boxes needs their table for these videos. Give its path: --person boxes.csv."
            )
        return read_boxes(self.boxes)


def runs_of(clip: Clip, options: StoreOptions) -> Iterator[Run]:
    if clip.features:
        yield from _runs_of_features(clip)
    else:
        with video_of(clip) as path:
            yield from _runs_of_frames(path, options)


def to_jpeg(frame: np.ndarray, quality: int) -> bytes:
    blue_first = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def open_features(clip: Clip) -> dict[str, np.ndarray]:
    """Each stream's (chunks, size) array, left on disk. Extractors may differ by a last chunk."""
    arrays = {stream: np.load(path, mmap_mode="r") for stream, path in clip.features}
    chunks = min(map(len, arrays.values()))
    return {stream: array[:chunks] for stream, array in arrays.items()}


def _runs_of_frames(path: Path, options: StoreOptions) -> Iterator[Run]:
    estimator = optical.FlowEstimator(options.flow) if options.flow else None
    times: list[int] = []
    jpegs: dict[str, list[bytes]] = {}
    thumbnails: list[np.ndarray] = []
    size, earlier, then = 0, None, 0.0
    for seconds, frame in video.frames(
        path,
        short_side=options.short_side,
        max_rate=options.max_rate,
        threads=1,
        person=options.person_in(path),
    ):
        if len(times) == RECORD_FRAMES or size >= RECORD_BYTES:
            yield Run(times, jpegs, thumbnails)
            times, jpegs, thumbnails, size = [], {}, [], 0
        encoded = {schema.IMAGE: to_jpeg(frame, options.quality)}
        if estimator:
            grey = estimator.grey(frame)
            encoded[schema.FLOW] = optical.to_jpeg(estimator(earlier, grey, seconds - then))
            earlier, then = grey, seconds
        times.append(schema.microseconds(seconds))
        thumbnails.append(thumbnail(frame))
        for key, jpeg in encoded.items():
            jpegs.setdefault(key, []).append(jpeg)
            size += len(jpeg)
    yield Run(times, jpegs, thumbnails)


def _runs_of_features(clip: Clip) -> Iterator[Run]:
    arrays = open_features(clip)
    chunks = range(min(map(len, arrays.values())))
    for first in chunks[::RECORD_CHUNKS]:
        values = {}
        for stream, path in clip.features:
            rows = np.asarray(arrays[stream][first : first + RECORD_CHUNKS], np.float32)
            if not np.isfinite(rows).all():
                raise ZooError(f"{path} holds NaN or infinity. Extract its features again, or remove it.")
            values[schema.feature_key(stream)] = rows
        numbers = chunks[first : first + RECORD_CHUNKS]
        yield Run([schema.microseconds(number * CHUNK_SECONDS) for number in numbers], values)
