"""What video files and folders of frames have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from zoo.errors import ZooError

Convert = Callable[[av.VideoFrame], np.ndarray]
TimedFrame = tuple[float, av.VideoFrame]


@dataclass(frozen=True)
class Outline:
    """What is known of a video after decoding only its first frame."""

    first: av.VideoFrame
    frame_count: int
    duration: float


class Source(ABC):
    """One reading of a video: either `decode`, or `outline`, or `glance` and then `pick`.

    Attributes:
        pixel_aspect: a pixel's width over its height.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.pixel_aspect = 1.0

    @abstractmethod
    def decode(self) -> Iterator[TimedFrame]:
        """Every readable frame and its second. Raises `ZooError` if there is none."""

    @abstractmethod
    def outline(self) -> Outline:
        """Measure the video without decoding it."""

    def glance(self) -> tuple[av.VideoFrame, float]:
        """The first frame and the duration, which may take less reading than an outline."""
        outline = self.outline()
        return outline.first, outline.duration

    @abstractmethod
    def pick(self, moments: np.ndarray, convert: Convert) -> list[np.ndarray]:
        """The frame shown at each of some ascending microseconds."""

    @abstractmethod
    def damage(self) -> str:
        """What was found wrong so far, worded to follow the video's name. Empty if nothing was."""

    @abstractmethod
    def close(self) -> None:
        """Release the file."""


def microseconds(seconds: np.ndarray) -> np.ndarray:
    """Times are compared in whole microseconds, so that rounding errors do not choose the frame."""
    return np.rint(seconds * 1e6)


def shown_at(frames: Iterable[TimedFrame], moments: Iterable[float]) -> Iterator[TimedFrame | None]:
    """For each ascending microsecond, the last frame that has begun by then."""
    frames = iter(frames)
    shown, coming = None, next(frames, None)
    for moment in moments:
        while coming is not None and round(coming[0] * 1e6) <= moment:
            shown, coming = coming, next(frames, None)
        yield shown


def not_a_video(path: Path, cause: str) -> ZooError:
    """The error for a source that gives no frame."""
    return ZooError(f"Cannot read {path}: {cause}. Give a video file that plays, or a folder of frames.")
