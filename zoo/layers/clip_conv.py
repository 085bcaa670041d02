"""A 3D convolution that always runs as a 2D one."""

from typing import Any

import keras
from keras import ops

from zoo.layers.convolution import Convolution
from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class ClipConv(keras.layers.Layer):
    """The result of `Conv3D(filters, size, padding="same", activation="relu")`, with He's initialisation.

    Unlike `Conv3D`, it is safe to train in bfloat16, and LiteRT quantises it. Its kernel has the shape
    (size³, channels, filters), since layers that hold a 3D kernel are kept in float32.

    Example:
        y = ClipConv(64)(clips)
    """

    def __init__(self, filters: int, size: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.size = size

    def build(self, input_shape: Shape) -> None:
        shape = (self.size**3, input_shape[-1], self.filters)
        self.kernel = self.add_weight(name="kernel", shape=shape, initializer="he_normal")
        self.bias = self.add_weight(name="bias", shape=(self.filters,), initializer="zeros")

    def call(self, clips: Tensor) -> Tensor:
        kernel = ops.reshape(self.kernel, (self.size,) * 3 + (-1, self.filters))
        asked = Convolution(clips, kernel, (1, 1, 1), symmetric=False)
        y = ops.relu(ops.add(asked.on_images(always=True).run(), self.bias))
        return ops.reshape(y, asked.output_shape())

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.filters)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "filters": self.filters, "size": self.size}
