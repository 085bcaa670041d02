"""A folder of pictures as a video."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from zoo.errors import some
from zoo.video.files import frame_files
from zoo.video.pixels import MAX_PIXELS, check_size, too_large
from zoo.video.source import Convert, Outline, Source, TimedFrame, microseconds, not_a_video

FOLDER_RATE = 25
# JPEG takes a bit or more for each 64 pixels, so a smaller file needs no look at its header.
_SMALL_JPEG_BYTES = MAX_PIXELS // 64 // 8


class FrameFolder(Source):
    """An unreadable picture is left out, and the others keep their times."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self._files = frame_files(path)
        except OSError as error:
            raise not_a_video(path, str(error.strerror)) from error
        self._unreadable: list[str] = []
        first = next(self._readable(range(len(self._files))), None)
        if first is None:
            raise not_a_video(path, "the folder holds no readable picture")
        start, self._first = first
        del self._files[:start]

    def decode(self) -> Iterator[TimedFrame]:
        yield 0.0, self._first
        for index, frame in self._readable(range(1, len(self._files))):
            yield index / FOLDER_RATE, frame

    def outline(self) -> Outline:
        return Outline(self._first, len(self._files), len(self._files) / FOLDER_RATE)

    def pick(self, moments: np.ndarray, convert: Convert) -> list[np.ndarray]:
        starts = microseconds(np.arange(len(self._files)) / FOLDER_RATE)
        picked, searched, frame = [], 0, self._first
        for index in (np.searchsorted(starts, moments, "right") - 1).tolist():
            _, frame = next(self._readable(range(index, searched, -1)), (searched, frame))
            searched = index
            picked.append(convert(frame))
        return picked

    def damage(self) -> str:
        return f"has unreadable pictures ({some(self._unreadable)})" if self._unreadable else ""

    def close(self) -> None:
        """No file stays open."""

    def _readable(self, indices: Iterable[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        for index in indices:
            file = self._files[index]
            pixels = _read_picture(file)
            if pixels is None:
                self._unreadable.append(file.name)
                continue
            check_size(file, pixels.shape[1], pixels.shape[0])
            yield index, av.VideoFrame.from_ndarray(pixels, format="rgb24")


def _read_picture(file: Path) -> np.ndarray | None:
    try:
        data = file.read_bytes()  # cv2.imread cannot open every alphabet's paths on Windows
        if len(data) > _SMALL_JPEG_BYTES or not data.startswith(b"\xff\xd8"):
            _check_header(file, data)
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    except (OSError, cv2.error):
        return None


def _check_header(file: Path, data: bytes) -> None:
    """Refuse an oversized picture before it takes gigabytes. OpenCV cannot tell a size without decoding."""
    from PIL import Image  # slow to import, and seldom needed

    try:
        size = Image.open(io.BytesIO(data)).size
    except Image.DecompressionBombError:
        raise too_large(f"{file} is") from None
    except (OSError, ValueError):
        return
    check_size(file, *size)
