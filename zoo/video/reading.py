"""Reading a video whole, measuring it, or taking a few frames from it."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.errors import ZooError, redact
from zoo.progress import log
from zoo.video.address import is_url
from zoo.video.folder import FOLDER_RATE, FrameFolder
from zoo.video.movie import Movie
from zoo.video.person import Framer, Person
from zoo.video.pixels import Picture, RgbConverter
from zoo.video.source import Source, microseconds
from zoo.video.thinning import Thinner


@dataclass(frozen=True)
class VideoInfo:
    """A video's measures, as `frames` would give it.

    Attributes:
        duration: the second at which the last frame ends.
        frame_count: the frames stored. Fewer may decode if the video is damaged.
    """

    duration: float
    frame_count: int
    height: int
    width: int
    first_frame: np.ndarray


def frames(
    source: str | os.PathLike[str],
    *,
    short_side: int | None = None,
    max_rate: float | None = None,
    threads: int | None = None,
    person: Person | None = None,
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield `(seconds, uint8 RGB)` for each frame, upright and with square pixels.

    Times start at 0 and never fall, and all frames have the size of the first. A damaged video gives what
    is readable, and one warning.

        for seconds, pixels in zoo.video.frames("clip.mp4", short_side=256):
            ...

    Args:
        source: a video file, or a folder of pictures, which plays at 25 frames a second.
        short_side: shrink larger frames to this many pixels on their shorter side.
        max_rate: drop frames to leave at most this many a second.
        threads: for decoding and scaling; by default chosen from the frame size.
        person: crop to a square of `short_side` around the person: `"motion"`, or a region, `"X,Y,W,H"`.
    """
    with closing(iter(Playback(source, short_side, max_rate, threads, person=person))) as pictures:
        for seconds, picture in pictures:
            yield seconds, picture()


@dataclass(repr=False)
class Playback:
    """Like `frames`, but each frame is converted only if it is called.

    Attributes:
        limit: the second at which to stop early.
        duration: the second at which the frames so far end.
    """

    source: str | os.PathLike[str]
    short_side: int | None = None
    max_rate: float | None = None
    threads: int | None = None
    limit: float = float("inf")
    duration: float = 0.0
    person: Person | None = None

    def __iter__(self) -> Generator[tuple[float, Picture], None, None]:
        thinner, framer = Thinner(self.max_rate), Framer(self.short_side, self.threads, self.person)
        with closing(_open(self.source, self.threads)) as video:
            for number, (seconds, frame) in enumerate(video.decode()):
                if seconds >= self.limit:
                    self.duration = self.limit
                    break
                shown = float((frame.duration or 0) * (frame.time_base or 0)) or 1 / FOLDER_RATE
                self.duration = min(max(self.duration, round(seconds + shown, 6)), self.limit)
                if number == 0:
                    framer.start(video.path, frame, video.pixel_aspect)
                if thinner.keeps(seconds):
                    yield seconds, framer(seconds, number, frame)
            _warn_of_damage(video)


def probe(
    source: str | os.PathLike[str], *, short_side: int | None = None, person: Person | None = None
) -> VideoInfo:
    """Measure a video from its packets and its first frame. No count in a header is trusted."""
    with closing(_open(source, threads=1)) as video:
        outline = video.outline()
        framer = Framer(short_side, 1, person)
        framer.start(video.path, outline.first, video.pixel_aspect)
        first = framer(0.0, 0, outline.first)()
    return VideoInfo(outline.duration, outline.frame_count, first.shape[0], first.shape[1], first)


def sample(
    source: str | os.PathLike[str],
    choose_times: Callable[[float], np.ndarray],
    *,
    short_side: int | None = None,
) -> np.ndarray:
    """The frames that `frames` shows at chosen times, as (time, height, width, 3), decoding little else.

        zoo.video.sample("clip.mp4", lambda duration: np.linspace(0, duration, 8))

    Args:
        choose_times: from the video's duration to seconds. They may repeat, or lie past the end.
    """
    with closing(_open(source, threads=None)) as video:
        first, duration = video.glance()
        convert = RgbConverter(video.path, first, video.pixel_aspect, short_side, None)
        times = np.asarray(choose_times(duration), float)
        if times.ndim != 1 or not times.size or np.isnan(times).any():
            raise ZooError(f"Cannot sample {source} at {times}. Choose a list of one or more seconds.")
        moments, places = np.unique(microseconds(np.maximum(times, 0)), return_inverse=True)
        picked = video.pick(moments, convert)
        _warn_of_damage(video)
    return np.stack([picked[place] for place in places])


def _open(source: str | os.PathLike[str], threads: int | None) -> Source:
    path = Path(source)
    if is_url(source):
        raise ZooError(
            f"Cannot read {redact(source)}: it is not a file on this machine. Download it first, "
            "or use `zoo stream` for a camera."
        )
    return FrameFolder(path) if os.path.isdir(path) else Movie(path, threads)  # noqa: PTH112 (never raises)


def _warn_of_damage(video: Source) -> None:
    if damage := video.damage():
        log.warning("%s %s. Using the frames that are readable.", video.path, damage)
