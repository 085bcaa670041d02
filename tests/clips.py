"""Small videos for tests."""

from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np


def write_video(
    path, frames, rate=25, *, codec=None, pix_fmt="yuv420p", times=None, options=None, muxer_options=None
):
    """Encode uint8 RGB frames, and return the path. The extension chooses the container.

    `times` gives each frame's second, for a variable rate or a late start. `options` go to the encoder.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = codec or ("libvpx-vp9" if path.suffix.lower() == ".webm" else "libx264")
    rate = Fraction(rate).limit_denominator(1001)
    tick = 1 / rate if times is None else Fraction(1, 1000)
    frames = iter(frames)
    first = next(frames)
    with av.open(f"file:{path}", "w", container_options=muxer_options) as container:
        stream = container.add_stream(codec, rate=rate, options=dict(options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = first.shape[:2]
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = pix_fmt, tick, 1
        for index, pixels in enumerate(chain([first], frames)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            frame.pts = index if times is None else round(times[index] / tick)
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def moving_square(count=20, height=48, width=64, seed=0):
    """Frames that all differ: a white square crosses a still, blocky background."""
    blocks = np.random.default_rng(seed).integers(0, 160, (height // 8 + 1, width // 8 + 1, 3), np.uint8)
    background = blocks.repeat(8, 0).repeat(8, 1)[:height, :width]
    frames = np.repeat(background[None], count, 0)
    side = max(min(height, width) // 4, 1)
    for index, frame in enumerate(frames):
        lap, left = divmod(index, width - side)
        top = lap * 3 % (height - side)
        frame[top : top + side, left : left + side] = 255
    return frames
