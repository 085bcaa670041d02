"""Input scaling, kept inside the network so that exports take plain pixels."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class NormalizePixels(keras.layers.Layer):
    """Turn uint8 pixels into `(pixels / 255 - mean) / std`, with a mean and a deviation per channel.

    Example:
        x = NormalizePixels(mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5))(frames)  # in [-1, 1]
    """

    def __init__(self, mean: Sequence[float], std: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = tuple(mean)
        self.std = tuple(std)

    def call(self, pixels: Tensor) -> Tensor:
        # Constants as long as a row run much faster than ones of three values.
        row = np.ones((pixels.shape[-2] or 1, 1), "float32")
        mean, std = row * np.array(self.mean, "float32"), row * np.array(self.std, "float32")
        scaled = ops.cast(pixels, "float32") * (1 / (255 * std)) - mean / std
        return ops.cast(scaled, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "mean": self.mean, "std": self.std}
