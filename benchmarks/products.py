"""The CPU's matrix rate: the best that a library reaches on a few large products."""

import timeit
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

_SIDES = (1024, 2048)
_CONVOLUTIONS = ((8, 56, 128), (8, 28, 256))


class Gauge(ABC):
    @abstractmethod
    def matrices(self, side: int, precision: str) -> Callable[[], Any]:
        """A product of two square matrices."""

    @abstractmethod
    def convolution(self, images: int, side: int, channels: int, precision: str) -> Callable[[], Any]:
        """An unpadded 3×3 convolution whose output has this size, and as many channels as its input."""

    def rate(self, precision: str) -> float:
        """In floating-point operations a second."""
        jobs = [(2 * side**3, self.matrices(side, precision)) for side in _SIDES]
        for images, side, channels in _CONVOLUTIONS:
            flops = 2 * 9 * images * (side * channels) ** 2
            jobs.append((flops, self.convolution(images, side, channels, precision)))
        return max(flops / min(timeit.repeat(job, number=1, repeat=6)) for flops, job in jobs)
