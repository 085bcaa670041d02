"""Cropping frames to the person, before they are shrunk."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import av
import cv2
import numpy as np

from zoo.card import BOXES, MOTION
from zoo.errors import ZooError
from zoo.video import motion
from zoo.video.pixels import Picture, RgbConverter
from zoo.video.rectangles import Rectangle

BOX_MARGIN = 1.15
_LEAST_REGION = 4  # pixels; a smaller one is a share that was mistyped


class Boxes(Protocol):
    """One video's rows of a table."""

    def at(self, seconds: float, frame_number: int, height: int, width: int, /) -> tuple[float, ...]:
        """The person's top, left, height and width, in pixels."""


# `motion`, a region as `X,Y,W,H`, or a video's boxes.
Person = str | Boxes


def region_of(text: str) -> tuple[float, ...] | None:
    """X, Y, W and H, or None if the text is not a list of numbers."""
    try:
        numbers = tuple(float(part) for part in text.split(","))
    except ValueError:
        return None
    if len(numbers) != 4 or not all(0 <= each < math.inf for each in numbers) or 0 in numbers[2:]:
        raise ZooError(
            f"person is {text!r}, but a region is X,Y,W,H: its left and top, 0 or more, and its width and "
            "height, above 0. Give four numbers of pixels, or four shares of the frame."
        )
    return numbers


def describe(person: str | None) -> str:
    """A card's or a manifest's `person`, worded to follow "frames"."""
    known = {
        None: "not cropped to the person",
        MOTION: "cropped by motion",
        BOXES: "cropped by a table of boxes",
    }
    return known.get(person, f"cropped to the region {person}")


class Framer:
    """Turns one source's decoded frames into pictures: shrunk, or with a `person`, cropped to a square.

    Call it with every frame that is kept, in order. The work on pixels waits until a picture is called.
    """

    def __init__(self, short_side: int | None, threads: int | None, person: Person | None) -> None:
        if isinstance(person, str) and person != MOTION and region_of(person) is None:
            raise ZooError(f"person is {person!r}. Give {MOTION}, a region as X,Y,W,H, or a video's boxes.")
        self._short_side, self._threads, self._person = short_side, threads, person
        self._motion: motion.MotionWindow | None = None
        self._shape = (0, 0)

    def start(self, source: Path, first: av.VideoFrame, pixel_aspect: float) -> None:
        """Before the first frame, and again when a camera comes back."""
        converter = partial(RgbConverter, source, first, pixel_aspect)
        self._convert = converter(self._short_side, self._threads)
        if self._person is None:
            return
        self._convert, self._small = converter(None, self._threads), converter(motion.SHORT_SIDE, 1)
        if self._shape != self._convert.shape:
            self._shape, self._motion = self._convert.shape, None
        self._side = min(self._short_side or min(self._shape), max(self._shape))
        if isinstance(self._person, str) and (region := region_of(self._person)):
            self._region = _place(region, source, *self._shape)

    def __call__(self, seconds: float, number: int, frame: av.VideoFrame) -> Picture:
        """`number` counts the source's frames from 0, with those that are not kept."""
        if self._person is None:
            return partial(self._convert, frame)
        return partial(_cut, partial(self._convert, frame), self._window(seconds, number, frame), self._side)

    def _window(self, seconds: float, number: int, frame: av.VideoFrame) -> Rectangle:
        if self._person == MOTION:
            self._motion = self._motion or motion.MotionWindow(seconds, self._small(frame))
            return self._motion.follow(seconds, partial(self._small, frame)).scaled(*self._shape)
        if self._person is None or isinstance(self._person, str):
            return self._region
        box = Rectangle.of_size(*self._person.at(seconds, number, *self._shape))
        return box.square(max(BOX_MARGIN * box.size, 1), *self._shape)


def _place(region: tuple[float, ...], source: Path, height: int, width: int) -> Rectangle:
    left, top, columns, rows = region
    box = Rectangle.of_size(top, left, rows, columns)
    if max(region) <= 1:
        box = box.scaled(height, width)
    if box.bottom > height + 0.5 or box.right > width + 0.5 or min(box.height, box.width) < _LEAST_REGION:
        raise ZooError(
            f"The person's region {','.join(f'{each:g}' for each in region)} does not fit the "
            f"{width}×{height} frames of {source}, or is tiny. Give X,Y,W,H inside the frame: all "
            "in pixels, or all as shares from 0 to 1, which suit any size."
        )
    return box


def _cut(picture: Callable[[], np.ndarray], window: Rectangle, side: int) -> np.ndarray:
    """The window, as large as fits a square, with black bars if it has another shape."""
    part = picture()[window.pixels]
    scale = side / window.size
    rows, columns = (max(round(each * scale), 1) for each in (window.height, window.width))
    # Halving is many times faster than averaging by any other ratio, and leaves too little to alias.
    while part.shape[0] >= 2 * rows and part.shape[1] >= 2 * columns:
        half_rows, half_columns = part.shape[0] // 2, part.shape[1] // 2
        even = part[: 2 * half_rows, : 2 * half_columns]
        part = cv2.resize(even, (half_columns, half_rows), interpolation=cv2.INTER_AREA)
    square = np.zeros((side, side, 3), np.uint8)
    top, left = (side - rows) // 2, (side - columns) // 2
    square[top : top + rows, left : left + columns] = cv2.resize(part, (columns, rows))
    return square
