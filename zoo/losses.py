"""The papers' losses. All compute in float32, whatever the precision of their inputs.

On a replica of `tf.distribute`, each gives its part of a sum over replicas, as Keras's own do.
"""

import math
import numbers
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.errors import ZooError
from zoo.layers import replicas

__all__ = ["Contrastive", "Cosine", "FlowStability", "MultiKernelMMD", "TemporalSimilarity"]

Tensor = Any  # each backend has its own class

# A vector with a smaller squared length has no direction.
_NEGLIGIBLE = 1e-12
_SIGMAS = tuple(10.0**power for power in range(-6, 7))


@keras.saving.register_keras_serializable(package="zoo")
class Cosine(keras.losses.Loss):
    """The mean of `1 − cos` over all cells, with each cosine taken along the last axis.

    Stage 1 of the soft transfer of Zhang Peng et al. A cell where either vector is zero counts as 1
    and gives no gradient. Sample weights apply to the first axis.

    Example:
        loss = zoo.losses.Cosine()(teacher_cells, student_cells)
    """

    def call(self, target: Tensor, prediction: Tensor) -> Tensor:
        distances = 1 - _cosines(target, prediction)
        cell_axes = list(range(1, len(distances.shape)))
        return ops.mean(distances, cell_axes) if cell_axes else distances


@keras.saving.register_keras_serializable(package="zoo")
class MultiKernelMMD(keras.losses.Loss):
    """The unbiased squared maximum mean discrepancy between two batches, summed over 13 Gaussian kernels.

    Stage 2 of the soft transfer of Zhang Peng et al., with σ = 1e-6, 1e-5 … 1e6. The kernel's form,
    `exp(−‖x − y‖² / 2σ)`, is ours. The means within a batch leave out each row's pair with itself, so
    the loss can be negative. A batch of one gives 0. It is one number for the whole batch, so sample
    weights can only scale it. Replicas' batches count as one.

    Example:
        loss = zoo.losses.MultiKernelMMD()(teacher_features, student_features)
    """

    def call(self, target: Tensor, prediction: Tensor) -> Tensor:
        return self.of_rows(replicas.gather(target), replicas.gather(prediction))

    def __call__(self, target: Tensor, prediction: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        loss = super().__call__(target, prediction, sample_weight)
        # Keras shares a loss among replicas only when it has a batch to average over.
        averaged = sample_weight is not None and len(ops.convert_to_tensor(sample_weight).shape)
        return loss if averaged else loss / replicas.count()

    def of_rows(self, target: Tensor, prediction: Tensor) -> Tensor:
        """The loss of exactly these rows, whatever other replicas have."""
        x, y = (
            _tensor(ops.reshape(rows, (ops.shape(rows)[0], -1)), self.dtype) for rows in (target, prediction)
        )
        m, n = (ops.cast(ops.shape(rows)[0], self.dtype) for rows in (x, y))
        discrepancy = _mean_within(x, m) + _mean_within(y, n) - 2 * ops.mean(_kernels(x, y))
        return ops.where(ops.minimum(m, n) > 1, discrepancy, 0)


@keras.saving.register_keras_serializable(package="zoo")
class Contrastive(keras.losses.Loss):
    """Draws embeddings with equal labels together, and pushes the others at least `margin` apart.

    The class loss of Zhang Runxiu et al.: `y·d² + (1 − y)·max(margin − d, 0)²`, where d is the distance
    between two embeddings and y says whether their labels match. Scaling the (batch, size) embeddings to
    length 1, and taking the mean over all pairs i < j, are ours. A batch of one gives 0. With sample
    weights of shape (batch,) it is a weighted mean, in which a pair has the product of its two weights.
    Replicas' batches count as one.

    Example:
        loss = zoo.losses.Contrastive(margin=1)(labels, embeddings)
    """

    def __init__(self, margin: float = 1, **kwargs: Any) -> None:
        if not (isinstance(margin, numbers.Real) and 0 < float(margin) < math.inf):
            raise ZooError(f"margin is {margin!r}, but it must be above 0. Embeddings are at most 2 apart.")
        super().__init__(**kwargs)
        self.margin: float = float(margin)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "margin": self.margin}

    def __call__(self, labels: Tensor, embeddings: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        return (
            self.of_rows(*replicas.gather(self._rows(labels, embeddings, sample_weight))) / replicas.count()
        )

    def of_rows(self, labels: Tensor, embeddings: Tensor, weights: Tensor) -> Tensor:
        """The loss of exactly these rows, each with a weight, whatever other replicas have."""
        # Keras would cast the labels to float, which merges large ones, so they are compared first.
        labels = ops.reshape(labels, (ops.shape(labels)[0], -1))
        matches = ops.cast(ops.all(ops.equal(labels[:, None], labels[None]), -1), self.dtype)
        # Padding may hold anything, and a weight of zero would not silence a NaN.
        return super().__call__((matches, weights), ops.where(weights[:, None] > 0, embeddings, 0))

    def call(self, matches_and_weights: tuple[Tensor, Tensor], embeddings: Tensor) -> Tensor:
        matches, weights = matches_and_weights
        squared = _squared_distances(embeddings * _inverse_length(embeddings)[:, None])
        distances = ops.where(squared < _NEGLIGIBLE, 0, ops.sqrt(ops.maximum(squared, _NEGLIGIBLE)))
        terms = matches * squared + (1 - matches) * ops.square(ops.relu(self.margin - distances))
        pairs = ops.triu(weights[:, None] * weights[None], 1)
        return ops.divide_no_nan(ops.sum(pairs * terms), ops.sum(pairs))

    def _rows(self, labels: Tensor, embeddings: Tensor, weights: Tensor | None) -> tuple[Tensor, ...]:
        labels, embeddings = ops.convert_to_tensor(labels), _tensor(embeddings, self.dtype)
        weights = ops.reshape(_tensor(1 if weights is None else weights, self.dtype), (-1,))
        rows = {*labels.shape[:1], *embeddings.shape[:1], *(set(weights.shape) - {1})} - {None}
        if len(embeddings.shape) != 2 or len(labels.shape) == 0 or len(rows) > 1:
            raise ZooError(
                f"Contrastive got labels of shape {tuple(labels.shape)} and embeddings of shape "
                f"{tuple(embeddings.shape)}. Give it (batch, size) embeddings, with one label for each row, "
                "and one sample weight for each if there are any."
            )
        return labels, embeddings, weights * ops.ones_like(embeddings[:, 0])


class _SequenceLoss(keras.losses.Loss):
    """A loss on two (batch, time, channels) sequences, which may be padded."""

    def __call__(self, first: Tensor, second: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        mask = getattr(second, "_keras_mask", None)
        first, second = (_tensor(each, self.dtype) for each in (first, second))
        _require_alike(self, first, second, axes=2)
        real = ops.ones_like(second[..., 0]) if mask is None else _tensor(mask, self.dtype)
        weights = ops.ones_like(ops.sum(real, 1))
        if sample_weight is not None:
            sample_weight = _tensor(sample_weight, self.dtype)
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


def _tensor(values: Tensor, dtype: str) -> Tensor:
    return ops.cast(ops.convert_to_tensor(values), dtype)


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


@ops.custom_gradient
def _cosines(x: Tensor, y: Tensor) -> tuple[Tensor, Callable[..., Any]]:
    """Written out, the gradient takes far fewer passes over these large tensors."""
    over_x, over_y = _inverse_length(x), _inverse_length(y)
    cosines = _dot(x, y) * over_x * over_y

    def gradients(*arguments: Tensor, upstream: Tensor | None = None) -> tuple[Tensor, Tensor]:
        scale = ops.expand_dims(arguments[0] if upstream is None else upstream, -1)
        cos, a, b = (ops.expand_dims(each, -1) for each in (cosines, over_x, over_y))
        across, along = scale * a * b, scale * cos
        return across * y - (along * a * a) * x, across * x - (along * b * b) * y

    return cosines, gradients


def _dot(x: Tensor, y: Tensor) -> Tensor:
    return ops.einsum("...c,...c->...", x, y)


def _inverse_length(x: Tensor) -> Tensor:
    squared = _dot(x, x)
    return ops.where(squared < _NEGLIGIBLE, 0, ops.rsqrt(ops.maximum(squared, _NEGLIGIBLE)))


def _squared_distances(rows: Tensor) -> Tensor:
    # Centred rows lose little to rounding when they all lie close together, as in a collapsed embedding.
    rows = rows - ops.stop_gradient(ops.mean(rows, 0))
    products = ops.matmul(rows, ops.transpose(rows))
    lengths = ops.einsum("ii->i", products)
    return ops.relu(lengths[:, None] + lengths[None] - 2 * products)


def _kernels(x: Tensor, y: Tensor) -> Tensor:
    # Expanding the square would leave a rounding error far above the smallest σ.
    squared = ops.sum(ops.square(x[:, None] - y[None]), -1, keepdims=True)
    rates = ops.convert_to_tensor([-0.5 / sigma for sigma in _SIGMAS], squared.dtype)
    return ops.sum(ops.exp(squared * rates), -1)


def _mean_within(rows: Tensor, count: Tensor) -> Tensor:
    return 2 * ops.sum(ops.triu(_kernels(rows, rows), 1)) / ops.maximum(count * (count - 1), 1)
