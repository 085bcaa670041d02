"""3D pools written as 2D ones, which LiteRT converts and oneDNN runs in bfloat16."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from zoo import errors
from zoo.layers.shapes import Shape, Tensor

_POOLS = {"max": ops.max_pool, "average": ops.average_pool}
_PADDINGS = ("same", "valid")


@keras.saving.register_keras_serializable(package="zoo")
class ClipPool(keras.layers.Layer):
    """Pool clips (batch, time, height, width, channels) over space and then over time.

    The result is that of `MaxPooling3D` or `AveragePooling3D`. Batch and time may be unknown.

    Args:
        kind: `max` or `average`.
        window, strides: one number for every axis, or (time, height, width).
        padding: `same` or `valid`. Padding is left out of averages.

    Example:
        y = ClipPool("max", (1, 3, 3), (1, 2, 2))(x)
    """

    def __init__(
        self,
        kind: str,
        window: int | Sequence[int],
        strides: int | Sequence[int],
        padding: str = "same",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kind not in _POOLS:
            raise errors.unknown("pool", kind, _POOLS)
        if padding not in _PADDINGS:
            raise errors.unknown("padding", padding, _PADDINGS)
        self.kind = kind
        self.window = (window,) * 3 if isinstance(window, int) else tuple(window)
        self.strides = (strides,) * 3 if isinstance(strides, int) else tuple(strides)
        self.padding = padding

    def call(self, clips: Tensor) -> Tensor:
        time = ops.shape(clips)[1]
        images = self._pool(ops.reshape(clips, (-1, *clips.shape[2:])), self.window[1:], self.strides[1:])
        _, height, width, channels = images.shape
        rows = ops.reshape(images, (-1, time, height * width, channels))
        rows = self._pool(rows, (self.window[0], 1), (self.strides[0], 1))
        return ops.reshape(rows, (-1, ops.shape(rows)[1], height, width, channels))

    def _pool(self, images: Tensor, window: Shape, strides: Shape) -> Tensor:
        if window == strides == (1, 1):
            return images
        return _POOLS[self.kind](images, window, strides, self.padding, "channels_last")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        spans = self.window if self.padding == "valid" else (1, 1, 1)
        sizes = (
            size and (size - span) // stride + 1
            for size, span, stride in zip(input_shape[1:-1], spans, self.strides, strict=True)
        )
        return (input_shape[0], *sizes, input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "kind": self.kind,
            "window": self.window,
            "strides": self.strides,
            "padding": self.padding,
        }
