"""One camera's frames, cut into clips at boundaries that all cameras share."""

import contextlib
import math
import statistics
import uuid
from collections import deque
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np

from zoo import storage
from zoo.video.writing import VideoWriter

# A pause is a loss of frames if it lasts this many seconds, and this many of the camera's usual steps.
_LONGEST_PAUSE, _MOST_STEPS = 0.5, 2.5


class Cutter:
    """Period n runs from n to n + 1 times `clip_seconds`. Only one with no frame missing gives a clip.

    A clip opens with the frame that was showing as its period began, so all views have a common start.
    `keep` gets the period and a hidden file in `folder`, which it must move or delete.
    """

    def __init__(
        self, folder: Path, clip_seconds: float, periods: int, keep: Callable[[int, Path], None]
    ) -> None:
        self._folder, self._clip_seconds, self._periods, self._keep = folder, clip_seconds, periods, keep
        self._steps: deque[float] = deque([0], maxlen=9)
        self._last: tuple[float, np.ndarray] | None = None
        self._writer: VideoWriter | None = None

    def add(self, seconds: float, pixels: np.ndarray) -> None:
        if self._last:
            then, earlier = self._last
            seconds = max(seconds, then)
            is_pause = seconds - then > max(_LONGEST_PAUSE, _MOST_STEPS * statistics.median(self._steps))
            self._steps.append(seconds - then)
            if is_pause:
                self.interrupt()
            elif self._period(seconds) > self._period(then):
                self._finish(self._period(then))
                if 0 <= self._period(seconds) < self._periods:
                    draft = self._folder / f"{storage.DRAFT}{uuid.uuid4().hex}"
                    self._writer = VideoWriter(draft, *earlier.shape[:2])
                    self._writer.write(0, earlier)
        if self._writer:
            self._writer.write(seconds - self._period(seconds) * self._clip_seconds, pixels)
        self._last = seconds, pixels

    def interrupt(self) -> None:
        """Frames were lost, so give up the clip that is being written."""
        writer, self._writer, self._last = self._writer, None, None
        if writer:
            with contextlib.suppress(av.FFmpegError):
                writer.close()
            storage.remove(writer.path)

    def _finish(self, period: int) -> None:
        if writer := self._writer:
            writer.close()
            self._writer = None
            self._keep(period, writer.path)

    def _period(self, seconds: float) -> int:
        return math.floor(seconds / self._clip_seconds)
