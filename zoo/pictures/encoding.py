"""Writing an MP4 file that common players open."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from zoo.pictures.sound import Soundtrack
from zoo.pictures.targets import SIGNATURE
from zoo.video import VideoInfo

_TICK = Fraction(1, 90000)
# Frames that are stored out of order give a video of variable rate a wrong length.
_ENCODER = {"preset": "veryfast", "crf": "20", "bf": "0"}
_BT709 = _LIMITED_RANGE = 1  # FFmpeg's codes


def write_mp4(
    path: Path, frames: Iterable[tuple[float, float, np.ndarray]], info: VideoInfo, sound: Path
) -> None:
    """Encode `(start, end, uint8 RGB)` frames as H.264, with the sound of the video `sound`."""
    # H.264 stores colour for 2×2 pixels, so an odd side repeats its last line.
    below, beside = info.height % 2, info.width % 2
    rate = Fraction(max(round(info.frame_count / max(info.duration, 1e-3)), 1))
    with av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"}) as file:
        file.metadata["comment"] = SIGNATURE
        stream = file.add_stream("libx264", rate, options=dict(_ENCODER))
        encoder = stream.codec_context
        encoder.height, encoder.width = info.height + below, info.width + beside
        encoder.pix_fmt, encoder.time_base, encoder.thread_type = "yuv420p", _TICK, "AUTO"
        # Without these, players guess the colours from the size.
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        encoder.color_range = _LIMITED_RANGE
        converter, tick = VideoReformatter(), -1
        lengths: dict[int | None, int] = {}

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = lengths.pop(packet.pts)
                file.mux(packet)

        with closing(Soundtrack(sound, file)) as soundtrack:
            for start, end, pixels in frames:
                if below or beside:
                    pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE)
                frame = converter.reformat(
                    av.VideoFrame.from_ndarray(pixels, format="rgb24"),
                    format="yuv420p",
                    dst_colorspace="ITU709",
                    dst_color_range="MPEG",
                )
                tick = max(round(start / _TICK), tick + 1)
                frame.pts, frame.time_base = tick, _TICK
                lengths[tick] = max(round(end / _TICK) - tick, 1)
                encode(frame)
                soundtrack.advance(end)
            encode(None)
            soundtrack.flush()
