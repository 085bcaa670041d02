"""Videos to time: drawn clips, and long files that loop a few seconds without encoding them again."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import count, islice, takewhile
from pathlib import Path

import av
import cv2
import numpy as np

from zoo import storage, video
from zoo.demo import figures

RATE = 30
# A security camera's usual settings: no B-frames, and a key frame every two seconds.
_CAMERA = {"preset": "veryfast", "profile": "main", "bf": "0", "g": str(2 * RATE)}
_BITS_A_PIXEL = 3e6 / (720 * 1280)  # 3 Mbit/s at 720p
_CLIP_SIZE, _CLIP_LAPS = (240, 320), 6


def draw_videos(folder: Path, number: int, *, textured: bool) -> Path:
    """A folder for each class. `textured` clips have UCF101's size and codec, and about its bit rate."""
    if not folder.exists():
        rng = np.random.default_rng(number)
        with storage.whole(folder) as draft:
            for index in range(number):
                action = figures.ACTIONS[index % len(figures.ACTIONS)]
                path = draft / action / f"{action}{index}.mp4"
                if textured:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    _encode(_textured(action, rng), path, _CLIP_SIZE, "mpeg4", {"b": "600k", "g": "12"})
                else:
                    figures.write_clip(path, action, rng)
    return folder


def write_footage(
    videos: Sequence[storage.PathLike], path: Path, size: tuple[int, int], seconds: int
) -> None:
    """At most the first `seconds` of the videos, scaled to (height, width) and encoded as by a camera."""

    def pictures() -> Iterator[np.ndarray]:
        for file in videos:
            shown = 0
            for moment, pixels in video.frames(file, max_rate=RATE):
                while shown <= round(moment * RATE):
                    shown += 1
                    yield pixels

    bit_rate = str(round(_BITS_A_PIXEL * size[0] * size[1]))
    _encode(islice(pictures(), seconds * RATE), path, size, "libx264", _CAMERA | {"b": bit_rate})


def loop(footage: Path, path: Path, seconds: float) -> Path:
    """Repeat the footage's packets, in the container that the path's suffix names."""
    container = "mpegts" if path.suffix == ".ts" else "mp4"
    with av.open(footage) as file, storage.whole(path) as draft, av.open(draft, "w", container) as output:
        source = file.streams.video[0]
        target = output.add_stream_from_template(source)
        for packet in takewhile(lambda packet: packet.pts * source.time_base < seconds, _laps(file)):
            packet.stream = target
            output.mux(packet)
    return path


def _laps(file: av.container.InputContainer) -> Iterator[av.Packet]:
    source = file.streams.video[0]
    for lap in count():
        for packet in filter(lambda packet: packet.size, file.demux(source)):
            packet.pts = packet.dts = packet.pts + lap * source.duration
            yield packet
        file.seek(0)


def _textured(action: str, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A figure before a wall that drifts, since flat colour would be too quick to decode."""
    height, width = _CLIP_SIZE
    wall = cv2.resize(rng.integers(0, 256, (height // 4, width // 4, 3), np.uint8), (width, height))
    for index, picture in enumerate(figures.draw_clip(action, rng) * _CLIP_LAPS):
        yield cv2.addWeighted(cv2.resize(picture, (width, height)), 0.7, np.roll(wall, index // 2, 1), 0.3, 0)


def _encode(
    pictures: Iterable[np.ndarray], path: Path, size: tuple[int, int], codec: str, options: dict[str, str]
) -> None:
    height, width = size
    with av.open(path, "w", format="mp4") as output:
        stream = output.add_stream(codec, rate=RATE, options=options, width=width, height=height)
        for index, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24").reformat(width, height, "yuv420p")
            frame.pts, frame.time_base = index, Fraction(1, RATE)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
