"""An LSTM whose state can be carried from one call to the next."""

from typing import Any

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor

# A camera may show one scene for days, and a cell that grew all that time would be as slow to forget it.
CELL_LIMIT = 8.0


@keras.saving.register_keras_serializable(package="zoo")
class Recurrent(keras.layers.Layer):
    """An LSTM from (batch, time, channels) to its outputs (batch, time, units) and its last state.

    The state is one (batch, 2 × units) tensor: the output, then the cell. All steps' inputs are
    projected in one product before the loop. The weights are laid out as those of Keras's `LSTM`.

    Example:
        outputs, state = lstm(first_half)
        outputs, state = lstm(second_half, state)
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, x_shape: Shape) -> None:
        gates = 4 * self.units
        self.kernel = self.add_weight((x_shape[-1], gates), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight(
            (self.units, gates), "glorot_uniform", name="recurrent_kernel"
        )
        self.bias = self.add_weight((gates,), "zeros", name="bias")

    def call(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        recurrent = ops.convert_to_tensor(self.recurrent_kernel)

        def advance(state: Tensor, projected: Tensor) -> tuple[Tensor, Tensor]:
            output, cell = ops.split(state, 2, -1)
            enter, keep, news, show = ops.split(projected + output @ recurrent, 4, -1)
            cell = ops.sigmoid(keep) * cell + ops.sigmoid(enter) * ops.tanh(news)
            cell = ops.clip(cell, -CELL_LIMIT, CELL_LIMIT)
            state = ops.concatenate([ops.sigmoid(show) * ops.tanh(cell), cell], -1)
            return state, state

        projected = ops.add(ops.matmul(ops.swapaxes(x, 0, 1), self.kernel), self.bias)
        if state is None:
            state = ops.zeros_like(projected[0, :, : 2 * self.units])
        if x.shape[1] is None:
            state, states = ops.scan(advance, state, projected)
        else:  # a graph with no loop runs faster, and converts to LiteRT
            steps = [state := advance(state, step)[0] for step in ops.unstack(projected)]
            states = ops.stack(steps)
        return ops.swapaxes(states[..., : self.units], 0, 1), state

    def compute_output_shape(self, x_shape: Shape) -> tuple[Shape, Shape]:
        return (*x_shape[:2], self.units), (x_shape[0], 2 * self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
