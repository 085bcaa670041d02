"""Which frames of a video a network sees, and which part of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from zoo.card import InputSpec
from zoo.errors import require_between

Box = tuple[int, int, int, int]  # top, left, height and width, in pixels


@dataclass(frozen=True)
class Augment:
    """How training views vary. Their moments always do.

    Attributes:
        min_scale: the least side of the crop, as a share of the largest that fits.
        aspect: the most that the crop is stretched either way, as a ratio.
        corners: crop at a corner or the centre, not anywhere.
        flip: mirror half of the views. Off by default, because left and right may be two classes.
        colour: the most that brightness, contrast and saturation change, as a share.
    """

    min_scale: float = 1.0
    aspect: float = 1.0
    corners: bool = False
    flip: bool = False
    colour: float = 0.0

    def __post_init__(self) -> None:
        require_between(self, min_scale=(0.05, 1), aspect=(1, 4), colour=(0, 1))


@dataclass(frozen=True)
class View:
    """One look at a video.

    Attributes:
        times: the second at which each frame is taken.
        box: the crop.
        colour: factors for brightness, contrast and saturation.
    """

    times: np.ndarray
    box: Box
    flip: bool = False
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)


def sample_times(spec: InputSpec, duration: float, rng: np.random.Generator | None = None) -> np.ndarray:
    """When to take each frame: centrally, or at random with `rng`.

    A short video is padded: times past its end show its last frame.
    """
    steps = np.arange(spec.frames)
    if spec.interval is None:
        offsets = 0.5 if rng is None else rng.random(spec.frames)
        return (steps + offsets) * duration / spec.frames
    slack = max(duration - spec.frames * spec.interval, 0.0)
    return slack * (0.5 if rng is None else rng.random()) + (steps + 0.5) * spec.interval


def centre_box(spec: InputSpec, height: int, width: int) -> Box:
    """The crop for testing and prediction."""
    share = spec.crop or 1.0
    return _place(_largest_box(spec, height, width) * share, (0.5, 0.5), height, width)


def shown_times(spec: InputSpec, duration: float) -> np.ndarray:
    """The seconds of the test view's frames. Those that pad a short video have the time of its end."""
    return np.minimum(sample_times(spec, duration), duration)


def centre_view(spec: InputSpec, duration: float, height: int, width: int) -> View:
    """The view for testing."""
    return View(sample_times(spec, duration), centre_box(spec, height, width))


def random_view(
    spec: InputSpec, duration: float, height: int, width: int, augment: Augment, rng: np.random.Generator
) -> View:
    """A view for training."""
    stretch = augment.aspect ** rng.uniform(-0.5, 0.5)
    sides = _largest_box(spec, height, width) * rng.uniform(augment.min_scale, 1) * [stretch, 1 / stretch]
    corners = [(0, 0), (0, 1), (1, 0), (1, 1), (0.5, 0.5)]
    position = corners[rng.integers(5)] if augment.corners else (rng.random(), rng.random())
    brightness, contrast, saturation = 1 + augment.colour * rng.uniform(-1, 1, 3)
    return View(
        sample_times(spec, duration, rng),
        _place(sides, position, height, width),
        flip=augment.flip and rng.random() < 0.5,
        colour=(brightness, contrast, saturation),
    )


def crop_centre(frames: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Turn sampled frames into the network's input."""
    return np.stack(crop(frames, centre_box(spec, frames.shape[1], frames.shape[2]), spec.size))


def crop(pictures: Iterable[np.ndarray], box: Box, size: tuple[int, int]) -> list[np.ndarray]:
    top, left, height, width = box
    cropped = (picture[top : top + height, left : left + width] for picture in pictures)
    return [cv2.resize(picture, size[::-1], interpolation=cv2.INTER_LINEAR) for picture in cropped]


def scale_box(box: Box, size: Sequence[int], other: Sequence[int]) -> Box:
    """The same part of a picture of another (height, width)."""
    (top, height), (left, width) = (
        (start := box[axis] * other[axis] // size[axis], max(-(-end * other[axis] // size[axis]) - start, 1))
        for axis, end in enumerate((box[0] + box[2], box[1] + box[3]))
    )
    return top, left, height, width


def _largest_box(spec: InputSpec, height: int, width: int) -> np.ndarray:
    if spec.crop is None:
        return np.array([height, width], float)
    return np.array(spec.size) * min(height / spec.size[0], width / spec.size[1])


def _place(sides: np.ndarray, position: tuple[float, float], height: int, width: int) -> Box:
    rows, columns = np.clip(np.rint(sides), 1, (height, width)).astype(int).tolist()
    return int(position[0] * (height - rows)), int(position[1] * (width - columns)), rows, columns
