"""A copy of a video with its label, or its events, written on it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from zoo import storage, video
from zoo.errors import ZooError, redact
from zoo.inference.events import Event
from zoo.inference.predictor import Prediction, Predictions
from zoo.inference.summary import Summary
from zoo.pictures.encoding import write_mp4
from zoo.pictures.lettering import Lettering, stamp
from zoo.pictures.targets import video_target
from zoo.progress import bar
from zoo.video.address import live_address
from zoo.video.reading import Playback

_LEAST_TEXT = 11  # pixels
_LINES_IN_A_FRAME = 18


class _Caption(NamedTuple):
    start: float
    end: float
    label: str
    note: str


def overlay(
    source: storage.PathLike,
    out: storage.PathLike,
    results: Iterable[Prediction] | Iterable[Event | Summary],
    *,
    font: storage.PathLike | None = None,
    duration: float = math.inf,
) -> Path:
    """Write an MP4 copy of a video that shows its best label, or each event while it lasts.

    >>> zoo.overlay("clip.mp4", "labelled.mp4", gym.predict("clip.mp4"))
    >>> zoo.overlay("monday.mp4", "events.mp4", door.stream("monday.mp4"))

    Args:
        out: it may replace an earlier overlay, and no other file.
        results: what `predict` or `stream` gave for this video.
        font: a TrueType or OpenType file to try before those that are installed.
        duration: copy only this many seconds.
    """
    target = check_overlay(source, out)
    if not duration > 0:
        raise ZooError(f"duration is {duration}. Give a number of seconds above 0.")
    lettering, info = Lettering(font), video.probe(source)
    captions = _captions(results)
    lettering.require(caption.label for caption in captions)
    playback = Playback(source, limit=duration)
    with storage.whole(target) as draft, closing(iter(playback)) as pictures:
        total = round(info.frame_count * min(duration / (info.duration or 1), 1))
        frames = (
            (seconds, playback.duration, picture())
            for seconds, picture in bar(pictures, "Drawing", total=total, unit="frame")
        )
        try:
            write_mp4(draft, _captioned(frames, captions, lettering, info), info, Path(source))
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise ZooError(
                f"Cannot encode the {info.width}×{info.height} frames of {source}: {error.strerror}. "
                "Convert it to a common size and rate first."
            ) from error
    return target


def check_overlay(source: storage.PathLike, out: storage.PathLike) -> Path:
    """Refuse what would fail or do harm, before any time is spent on the video."""
    if live_address(source):
        raise ZooError(
            f"An overlay needs a file, but {redact(source)} is live: an event is known only after its first "
            "frames have passed. Record the camera, and give the recording."
        )
    return video_target(out, [source])


def _captions(results: Iterable[Prediction] | Iterable[Event | Summary]) -> list[_Caption]:
    """In order of start."""
    spans: dict[tuple[str, float], _Caption] = {}
    sources = set()
    for result in results:
        if isinstance(result, Prediction):
            doubt = ", unsure" if isinstance(results, Predictions) and results.unsure else ""
            return [_Caption(0, math.inf, result.label, f"{result.score:.0%}{doubt}")]
        if not isinstance(result, Event | Summary):
            raise ZooError(f"Cannot draw a {type(result).__name__}. Give what predict or stream returns.")
        sources.add(result.source)
        if isinstance(result, Event) and result.label is not None:
            end = math.inf if result.end is None else result.end
            spans[result.label, result.start] = _Caption(
                result.start, end, result.label, f"{result.score:.0%}"
            )
    if len(sources) > 1:
        raise ZooError(f"The events are from {len(sources)} sources. Give only those of the overlay's video.")
    return sorted(spans.values())


def _captioned(
    frames: Iterable[tuple[float, float, np.ndarray]],
    captions: list[_Caption],
    lettering: Lettering,
    info: video.VideoInfo,
) -> Iterator[tuple[float, float, np.ndarray]]:
    size = max(min(info.height, info.width) // _LINES_IN_A_FRAME, _LEAST_TEXT)
    margin = min(info.height, info.width) // 50

    @lru_cache(32)
    def plate(caption: _Caption) -> np.ndarray:
        return lettering.plate(caption.label, caption.note, size, info.width - 2 * margin)

    coming = deque(captions)
    shown: list[_Caption] = []
    for start, end, pixels in frames:
        now = start + 1e-6  # so that rounding does not choose an event's first frame
        while coming and coming[0].start <= now:
            shown.append(coming.popleft())
        shown = [caption for caption in shown if now < caption.end]
        # A decoder may go on using the memory of a frame that needed no conversion.
        drawn, top = pixels.copy() if shown else pixels, margin
        for caption in shown:
            stamp(drawn, plate(caption), top, margin)
            top += len(plate(caption)) + margin // 2
        yield start, end, drawn
