"""Rectangles in a frame, at fractions of a pixel."""

import math
from typing import NamedTuple


class Rectangle(NamedTuple):
    top: float
    left: float
    bottom: float
    right: float

    @classmethod
    def of_size(cls, top: float, left: float, height: float, width: float) -> "Rectangle":
        return cls(top, left, top + height, left + width)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def size(self) -> float:
        return max(self.height, self.width)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.top + self.bottom) / 2, (self.left + self.right) / 2

    @property
    def pixels(self) -> tuple[slice, slice]:
        """Its rows and columns, of which there is at least one."""
        top, left = max(math.floor(self.top + 0.5), 0), max(math.floor(self.left + 0.5), 0)
        return (
            slice(top, top + max(round(self.height), 1)),
            slice(left, left + max(round(self.width), 1)),
        )

    def gap(self, other: "Rectangle") -> float:
        """The space between the two, which is negative if they overlap."""
        return max(
            self.top - other.bottom, other.top - self.bottom, self.left - other.right, other.left - self.right
        )

    def scaled(self, down: float, across: float) -> "Rectangle":
        return Rectangle(self.top * down, self.left * across, self.bottom * down, self.right * across)

    def square(self, side: float, height: float, width: float) -> "Rectangle":
        """A square about its centre, moved into a frame of this size and cut where it is larger."""
        rows, columns = min(side, height), min(side, width)
        top = min(max(self.centre[0] - rows / 2, 0), height - rows)
        left = min(max(self.centre[1] - columns / 2, 0), width - columns)
        return Rectangle.of_size(top, left, rows, columns)


def around(*rectangles: Rectangle) -> Rectangle:
    tops, lefts, bottoms, rights = zip(*rectangles, strict=True)
    return Rectangle(min(tops), min(lefts), max(bottoms), max(rights))
