"""The cheapest way from pixels to a coarse grid."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor

_GREY = 128


@keras.saving.register_keras_serializable(package="zoo")
class PixelPatches(keras.layers.Layer):
    """Cut uint8 clips into patches of (frames, height, width), each a vector of values in [−1, 1).

    With a 1×1×1 convolution after it, this is a convolution whose stride is its window, but the pixels
    are moved while they are still bytes. Grey fills any patches that overhang the end of an axis.

    Example:
        x = PixelPatches((2, 4, 4))(frames)  # 16×112×112×3 to 8×28×28×96
    """

    def __init__(self, patch: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.patch = tuple(patch)

    def call(self, pixels: Tensor) -> Tensor:
        _, *sizes, colours = ops.shape(pixels)
        overhang = [(0, -size % side) for size, side in zip(sizes, self.patch, strict=True)]
        pixels = ops.pad(pixels, [(0, 0), *overhang, (0, 0)], constant_values=_GREY)
        steps, rows, columns = self._grid(sizes)
        frames, height, width = self.patch
        # Five axes are the most that LiteRT transposes, hence two moves.
        x = ops.reshape(pixels, (-1, height, columns, width * colours))
        x = ops.reshape(ops.swapaxes(x, 1, 2), (-1, frames, rows * columns, height * width * colours))
        x = ops.reshape(ops.swapaxes(x, 1, 2), (-1, steps, rows, columns, frames * height * width * colours))
        return ops.cast(x, self.compute_dtype) * (1 / _GREY) - 1

    def _grid(self, sizes: Sequence[Any]) -> list[Any]:
        pairs = zip(sizes, self.patch, strict=True)
        return [None if size is None else (size + side - 1) // side for size, side in pairs]

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, *sizes, colours = input_shape
        frames, height, width = self.patch
        return (batch, *self._grid(sizes), frames * height * width * colours)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "patch": self.patch}
