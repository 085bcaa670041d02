"""Input scaling by each image's own range."""

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor

_IMAGE = (-3, -2, -1)


@keras.saving.register_keras_serializable(package="zoo")
class MinMaxPixels(keras.layers.Layer):
    """Scale each image to [0, 1] by its least and greatest value in any channel. A constant one gives 0.

    Example:
        x = MinMaxPixels()(frames)
    """

    def call(self, pixels: Tensor) -> Tensor:
        pixels = ops.cast(pixels, "float32")
        least = ops.min(pixels, _IMAGE, keepdims=True)
        span = ops.max(pixels, _IMAGE, keepdims=True) - least
        return ops.cast((pixels - least) / ops.where(span > 0, span, 1), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
