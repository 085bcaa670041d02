"""Decoded frames to upright RGB arrays with square pixels."""

from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from zoo.errors import ZooError
from zoo.video.hdr import HLG, PQ, to_standard_range

MAX_PIXELS = 2**27  # four times 8K
_THREADED_PIXELS = 640 * 360  # below this, threads cost more than they save
# Gives a frame's uint8 RGB. Converting costs about as much as decoding, so it waits until it is needed.
Picture = Callable[[], np.ndarray]


def check_size(source: Path, width: int, height: int) -> None:
    """Refuse frames that would exhaust memory."""
    if width * height > MAX_PIXELS:
        raise too_large(f"{source} has frames of {width}×{height},")


def too_large(subject: str) -> ZooError:
    return ZooError(f"{subject} over the limit of {MAX_PIXELS:,} pixels. Scale it down first.")


def thread_count(threads: int | None, width: int, height: int) -> int:
    """How many threads FFmpeg should use, where 0 is one per core."""
    if threads is not None:
        return threads
    return 0 if width * height > _THREADED_PIXELS else 1


class RgbConverter:
    """Gives every frame of a video the size and orientation of its first."""

    def __init__(
        self,
        source: Path,
        first: av.VideoFrame,
        pixel_aspect: float,
        short_side: int | None,
        threads: int | None,
    ) -> None:
        if short_side is not None and short_side < 1:
            raise ZooError(f"short_side is {short_side}. Give a number of pixels, 1 or more.")
        width, height = max(round(first.width * pixel_aspect), 1), first.height
        check_size(source, width, height)
        scale = min(short_side / min(width, height), 1) if short_side else 1
        self._width, self._height = round(width * scale), round(height * scale)
        self._transpose, self._flip = _orientation(first)
        self._threads = thread_count(threads, width, height)
        self._scaler, self._weaver = VideoReformatter(), VideoReformatter()

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of what it gives."""
        return (self._width, self._height) if self._transpose else (self._height, self._width)

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        transfer = frame.color_trc
        if frame.interlaced_frame and frame.height != self._height:
            # swscale would shrink each field alone, and so coarsen the combing instead of blending it.
            woven = self._rgb(self._weaver, frame, frame.width, frame.height)
            frame = av.VideoFrame.from_ndarray(woven, format="rgb24")
        pixels = self._rgb(self._scaler, frame, self._width, self._height)
        if transfer in (PQ, HLG):
            pixels = to_standard_range(pixels, transfer)
        if self._transpose:
            pixels = cv2.transpose(pixels)
        if self._flip is not None:
            pixels = cv2.flip(pixels, self._flip)
        return np.ascontiguousarray(pixels)

    def _rgb(self, scaler: VideoReformatter, frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
        # swscale widens its bilinear filter as it shrinks, so the result does not alias.
        return scaler.reformat(
            frame,
            width,
            height,
            "rgb24",
            interpolation="BILINEAR",
            src_color_range=frame.color_range,
            threads=self._threads,
        ).to_ndarray()


def _orientation(frame: av.VideoFrame) -> tuple[bool, int | None]:
    """Whether to transpose, and then OpenCV's code for the flip. An angle alone would miss mirroring."""
    if not frame.rotation:
        return False, None
    try:
        matrix = bytes(frame.side_data["DISPLAYMATRIX"])
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    except ValueError:  # PyAV lists no side data if FFmpeg attached a kind that it does not know
        a = d = round(np.cos(np.radians(frame.rotation)))
        c = round(np.sin(np.radians(frame.rotation)))
        b = -c
    transpose = abs(b) > abs(a)
    across, down = (c, b) if transpose else (a, d)
    return transpose, {(True, True): -1, (True, False): 1, (False, True): 0}.get((across < 0, down < 0))
