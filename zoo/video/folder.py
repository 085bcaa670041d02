"""A folder of pictures as a video."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from zoo.errors import some
from zoo.video.files import frame_files
from zoo.video.pixels import check_size
from zoo.video.source import Convert, Outline, Source, TimedFrame, microseconds, not_a_video

FOLDER_RATE = 25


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

    def close(self) -> None:
        """No file stays open."""

    def _readable(self, indices: Iterable[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        for index in indices:
            file = self._files[index]
            pixels = _read_picture(file)
            if pixels is None:
                self._unreadable.append(file.name)
                self.damage = f"has unreadable pictures ({some(self._unreadable)})"
                continue
            check_size(file, pixels.shape[1], pixels.shape[0])
            yield index, av.VideoFrame.from_ndarray(pixels, format="rgb24")


def _read_picture(file: Path) -> np.ndarray | None:
    try:
        # cv2.imread cannot open every alphabet's paths on Windows.
        return cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)
    except (OSError, cv2.error):
        return None
