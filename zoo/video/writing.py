"""Encoding timed frames as a video file."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

_TICK = Fraction(1, 1000)
# With no look-ahead each frame costs the same, so closing a file never stalls a live reader.
_ENCODER = {"preset": "superfast", "tune": "zerolatency", "crf": "20"}


class VideoWriter:
    """An H.264 file whose frames keep their own times. It plays once `close` has returned."""

    def __init__(self, path: Path, height: int, width: int) -> None:
        self.path = path
        self._container = av.open(f"file:{path}", "w", format="mp4")
        self._stream = self._container.add_stream("libx264", options=_ENCODER)
        encoder = self._stream.codec_context
        # H.264 stores colour for 2×2 pixels, so PyAV scales odd sides to even ones.
        encoder.height, encoder.width = height + height % 2, width + width % 2
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", _TICK, 1
        self._tick = -1

    def write(self, seconds: float, pixels: np.ndarray) -> None:
        """Add a uint8 RGB frame, at least a millisecond after the last."""
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        self._tick = max(round(seconds / _TICK), self._tick + 1)
        frame.pts, frame.time_base = self._tick, _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))
