"""Losses on the states of timed streams."""

from typing import Any

import keras
from keras import ops

from zoo.errors import ZooError
from zoo.layers.shapes import Tensor
from zoo.losses.tensors import as_tensor


class _SequenceLoss(keras.losses.Loss):
    """A loss on two (batch, time, channels) sequences, which may be padded."""

    def __call__(self, first: Tensor, second: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        mask = getattr(second, "_keras_mask", None)
        first, second = (as_tensor(each, self.dtype) for each in (first, second))
        _require_alike(self, first, second, axes=2)
        real = ops.ones_like(second[..., 0]) if mask is None else as_tensor(mask, self.dtype)
        weights = ops.ones_like(ops.sum(real, 1))
        if sample_weight is not None:
            sample_weight = as_tensor(sample_weight, self.dtype)
            if len(sample_weight.shape) == 2 and sample_weight.shape[1] != 1:
                real = real * sample_weight
            else:
                weights = weights * ops.reshape(sample_weight, (-1,))
        # Padding may hold anything, and a weight of zero would not silence a NaN.
        first, second = (ops.where(real[..., None] > 0, each, 0) for each in (first, second))
        counted = self._counted(real)
        if self.reduction not in (None, "none", "sum"):
            # Each real step of the batch counts alike, so a longer sequence counts for more.
            lengths = ops.sum(counted, 1)
            weights = weights * ops.divide_no_nan(lengths, ops.mean(lengths))
        return super().__call__((first, counted), second, weights)

    def call(self, first_and_counted: tuple[Tensor, Tensor], second: Tensor) -> Tensor:
        first, counted = first_and_counted
        return _mean_over_time(self._terms(first, second, counted), counted)

    def _counted(self, real: Tensor) -> Tensor:
        """The weight of each term: here, of each pair of successive steps."""
        return ops.minimum(real[:, 1:], real[:, :-1])

    def _terms(self, first: Tensor, second: Tensor, counted: Tensor) -> Tensor:
        raise NotImplementedError


@keras.saving.register_keras_serializable(package="zoo")
class FlowStability(_SequenceLoss):
    """Where successive flow features x are close, the states f should be too.

    After Zhu Jiatong et al. The form is ours: `mean_t w_t · mean_d (f_t − f_{t−1})²`, with
    `w_t = exp(−‖x_t − x_{t−1}‖² / scale)`, which passes no gradient. Inputs are (batch, time, channels).
    Sample weights of shape (batch, time) mask padded steps, and those of shape (batch,) weigh sequences.

    Args:
        scale: by default, each sequence's own mean of `‖x_t − x_{t−1}‖²`.

    Example:
        loss = zoo.losses.FlowStability()(flow_features, flow_states)
    """

    def __init__(self, scale: float | None = None, **kwargs: Any) -> None:
        if scale is not None and not scale > 0:
            raise ZooError(f"scale is {scale!r}, but it must be above 0, or None to follow each sequence.")
        super().__init__(**kwargs)
        self.scale = scale

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "scale": self.scale}

    def _terms(self, first: Tensor, second: Tensor, counted: Tensor) -> Tensor:
        moves = ops.sum(ops.square(_steps(ops.stop_gradient(first))), -1)
        scale = _mean_over_time(moves, counted)[:, None] if self.scale is None else float(self.scale)
        closeness = ops.exp(-ops.divide_no_nan(moves, scale))
        return closeness * ops.mean(ops.square(_steps(second)), -1)


@keras.saving.register_keras_serializable(package="zoo")
class TemporalSimilarity(_SequenceLoss):
    """Draws two streams' states together.

    After Zhu Jiatong et al. The form is ours: `mean (r_t − f_t)²`. Inputs are (batch, time, channels).
    Sample weights of shape (batch, time) mask padded steps, and those of shape (batch,) weigh sequences.

    Args:
        compare_steps: compare `r_t − r_{t−1}` with `f_t − f_{t−1}` instead.

    Example:
        loss = zoo.losses.TemporalSimilarity()(rgb_states, flow_states)
    """

    def __init__(self, compare_steps: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.compare_steps = compare_steps

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "compare_steps": self.compare_steps}

    def _counted(self, real: Tensor) -> Tensor:
        return super()._counted(real) if self.compare_steps else real

    def _terms(self, first: Tensor, second: Tensor, counted: Tensor) -> Tensor:
        _require_alike(self, first, second, axes=3)
        gap = first - second
        return ops.mean(ops.square(_steps(gap) if self.compare_steps else gap), -1)


def _require_alike(loss: keras.losses.Loss, first: Tensor, second: Tensor, axes: int) -> None:
    shapes = tuple(first.shape), tuple(second.shape)
    sizes = list(zip(*shapes, strict=False))[:axes]
    if any(len(shape) != 3 for shape in shapes) or any(len(set(pair) - {None}) > 1 for pair in sizes):
        raise ZooError(
            f"{type(loss).__name__} got shapes {shapes[0]} and {shapes[1]}. "
            f"Give it two (batch, time, channels) tensors that agree on the first {axes} axes."
        )


def _steps(sequences: Tensor) -> Tensor:
    return sequences[:, 1:] - sequences[:, :-1]


def _mean_over_time(values: Tensor, weights: Tensor) -> Tensor:
    return ops.divide_no_nan(ops.sum(values * weights, 1), ops.sum(weights, 1))
