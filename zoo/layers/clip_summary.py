"""Describing a sequence by how it changes."""

import keras
import numpy as np
from keras import ops

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class MeanAndChange(keras.layers.Layer):
    """From (batch, time, channels) to each channel's mean, trend and deviation over time, side by side.

    The trend tells sitting down from getting up, and the deviation tells a kick from standing.
    """

    def call(self, steps: Tensor) -> Tensor:
        mean = ops.mean(steps, 1, keepdims=True)
        ramp = ops.cast(np.linspace(-2, 2, steps.shape[1], dtype="float32")[:, None], steps.dtype)
        trend = ops.mean((steps - mean) * ramp, 1)
        deviation = 2 * ops.sqrt(ops.mean(ops.square(steps - mean), 1) + 1e-4)  # 0 would have no gradient
        return ops.concatenate([mean[:, 0], trend, deviation], -1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], 3 * input_shape[-1])


@keras.saving.register_keras_serializable(package="zoo")
class Departures(keras.layers.Layer):
    """For (batch, time, channels), each step's difference from the mean over time, and its size beside it.

    What stays the same through a clip is mostly its scene, which a sequence model would learn by heart.
    """

    def call(self, steps: Tensor) -> Tensor:
        differences = steps - ops.mean(steps, 1, keepdims=True)
        return ops.concatenate([differences, ops.abs(differences)], -1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], 2 * input_shape[-1])
