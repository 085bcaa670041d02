"""Attention over the steps of a sequence."""

from typing import Any

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class StepAttention(keras.layers.Layer):
    """From states h, (batch, time, channels), to a weight for each step. A sequence's weights sum to one.

    They are `softmax(vᵀ tanh(W h + U q + b))`, with a learnt query q. They start equal.

    Example:
        summary = keras.layers.Dot(1)([StepAttention(64)(states), states])
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        self.w = self.add_weight((channels, self.units), "glorot_uniform", name="w")
        self.u = self.add_weight((channels, self.units), "glorot_uniform", name="u")
        self.v = self.add_weight((self.units, 1), "zeros", name="v")
        self.q = self.add_weight((1, channels), "glorot_uniform", name="q")
        self.b = self.add_weight((self.units,), "zeros", name="b")

    def call(self, states: Tensor) -> Tensor:
        hidden = ops.tanh(ops.matmul(states, self.w) + (ops.matmul(self.q, self.u) + self.b))
        return ops.softmax(ops.squeeze(ops.matmul(hidden, self.v), -1))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[:2]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
