"""Centring and scaling frozen features."""

import keras
import numpy as np

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class Standardise(keras.layers.Layer):
    """`(x - mean) * gain` for each channel. It changes nothing until it is given statistics."""

    def build(self, input_shape: Shape) -> None:
        self.mean = self.add_weight(input_shape[-1:], "zeros", name="mean", trainable=False)
        self.gain = self.add_weight(input_shape[-1:], "ones", name="gain", trainable=False)

    @property
    def is_set(self) -> bool:
        mean, gain = self.get_weights()
        return bool(mean.any() or (gain != 1).any())

    def set_statistics(self, mean: np.ndarray, variance: np.ndarray) -> None:
        # Blending in the mean variance keeps a nearly constant channel from being blown up into noise.
        blended = (variance + variance.mean()) / 2
        self.set_weights([mean, 1 / np.sqrt(blended) if blended.min() > 1e-12 else np.ones_like(mean)])

    def call(self, x: Tensor) -> Tensor:
        return (x - self.mean) * self.gain

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
