"""How much arithmetic PyTorch can do in a second."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from benchmarks import products


class Gauge(products.Gauge):
    def matrices(self, side: int, precision: str) -> Callable[[], Any]:
        values = torch.randn(side, side, dtype=getattr(torch, precision))
        return functools.partial(torch.matmul, values, values)

    def convolution(self, images: int, side: int, channels: int, precision: str) -> Callable[[], Any]:
        shapes = (images, channels, side + 2, side + 2), (channels, channels, 3, 3)
        operands = (
            torch.randn(s).to(getattr(torch, precision), memory_format=torch.channels_last) for s in shapes
        )
        return functools.partial(torch.conv2d, *operands)
