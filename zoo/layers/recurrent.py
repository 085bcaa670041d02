"""An LSTM whose state can be carried from one call to the next."""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor
from zoo.layers.tensorflow_kernels import recurrence, scan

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
        self._fixed_length = x_shape[1] is not None
        self.supports_jit = self._fixed_length  # XLA cannot take the gradient of an open loop
        gates = 4 * self.units
        self.kernel = self.add_weight((x_shape[-1], gates), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight(
            (self.units, gates), "glorot_uniform", name="recurrent_kernel"
        )
        self.bias = self.add_weight((gates,), "zeros", name="bias")

    def call(
        self, x: Tensor, state: Tensor | None = None, training: bool | None = None
    ) -> tuple[Tensor, Tensor]:
        rows = ops.reshape(ops.swapaxes(x, 0, 1), (-1, x.shape[-1]))  # the bias fuses only with matrices
        batch, time, _ = ops.shape(x)
        projected = ops.add(ops.matmul(rows, self.kernel), self.bias)
        projected = ops.reshape(projected, (time, batch, 4 * self.units))
        if state is None:
            state = ops.zeros((batch, 2 * self.units), projected.dtype)
        # With no loop it converts to LiteRT, but a long sequence would take long to trace.
        run = functools.partial(_run, unroll=self._fixed_length and x.shape[1] is not None)
        kernel = ops.convert_to_tensor(self.recurrent_kernel)
        outputs, *last = recurrence(run, projected, kernel, ops.split(state, 2, -1), bool(training))
        return ops.swapaxes(outputs, 0, 1), ops.concatenate(last, -1)

    def compute_output_shape(self, x_shape: Shape) -> tuple[Shape, Shape]:
        return (*x_shape[:2], self.units), (x_shape[0], 2 * self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


def _run(
    projected: Tensor, recur: Callable[[Tensor], Tensor], output: Tensor, cell: Tensor, *, unroll: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Every step's output, time first, then the last output and the last cell."""

    def advance(state: tuple[Tensor, Tensor], projected: Tensor) -> tuple[Tensor, Tensor]:
        output, cell = state
        enter, keep, news, show = ops.split(projected + recur(output), 4, -1)
        cell = ops.sigmoid(keep) * cell + ops.sigmoid(enter) * ops.tanh(news)
        cell = ops.clip(cell, -CELL_LIMIT, CELL_LIMIT)
        return ops.sigmoid(show) * ops.tanh(cell), cell

    state = output, cell
    if unroll:
        outputs = ops.stack([(state := advance(state, step))[0] for step in ops.unstack(projected)])
    else:
        outputs, state = scan(advance, state, projected)
    return outputs, *state
