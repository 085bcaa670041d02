"""Bringing two networks' features to the same cells."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class PoolToGrid(keras.layers.Layer):
    """Average the axes between batch and channels down to `grid`. An empty grid averages them away.

    Each new cell is the mean of the part of the clip that it covers, so sizes need not divide.
    """

    def __init__(self, grid: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grid = tuple(grid)

    def call(self, x: Tensor) -> Tensor:
        if not self.grid:
            return ops.mean(x, tuple(range(1, len(x.shape) - 1))) if len(x.shape) > 2 else x
        sizes = list(x.shape[1:])
        for axis, cells in enumerate(self.grid):
            if sizes[axis] != cells:
                rows = ops.reshape(x, (-1, sizes[axis], math.prod(sizes[axis + 1 :])))
                x = ops.matmul(ops.cast(_shares(sizes[axis], cells), x.dtype), rows)
                sizes[axis] = cells
        return ops.reshape(x, (-1, *sizes))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], *self.grid, input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "grid": self.grid}


def _shares(old: int, new: int) -> np.ndarray:
    """How much of each new cell each old cell fills."""
    return np.eye(old, dtype="float32").repeat(new, 0).reshape(new, old, old).mean(1)
