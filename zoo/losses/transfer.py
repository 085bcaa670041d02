"""How far a student's features lie from its teacher's."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.layers import replicas
from zoo.layers.shapes import Tensor
from zoo.losses.tensors import as_tensor, dot, inverse_length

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
            as_tensor(ops.reshape(rows, (ops.shape(rows)[0], -1)), self.dtype)
            for rows in (target, prediction)
        )
        m, n = (ops.cast(ops.shape(rows)[0], self.dtype) for rows in (x, y))
        discrepancy = _mean_within(x, m) + _mean_within(y, n) - 2 * ops.mean(_kernels(x, y))
        return ops.where(ops.minimum(m, n) > 1, discrepancy, 0)


@ops.custom_gradient
def _cosines(x: Tensor, y: Tensor) -> tuple[Tensor, Callable[..., Any]]:
    """Written out, the gradient takes far fewer passes over these large tensors."""
    over_x, over_y = inverse_length(x), inverse_length(y)
    cosines = dot(x, y) * over_x * over_y

    def gradients(*arguments: Tensor, upstream: Tensor | None = None) -> tuple[Tensor, Tensor]:
        scale = ops.expand_dims(arguments[0] if upstream is None else upstream, -1)
        cos, a, b = (ops.expand_dims(each, -1) for each in (cosines, over_x, over_y))
        across, along = scale * a * b, scale * cos
        return across * y - (along * a * a) * x, across * x - (along * b * b) * y

    return cosines, gradients


def _kernels(x: Tensor, y: Tensor) -> Tensor:
    # Expanding the square would leave a rounding error far above the smallest σ.
    squared = ops.sum(ops.square(x[:, None] - y[None]), -1, keepdims=True)
    rates = ops.convert_to_tensor([-0.5 / sigma for sigma in _SIGMAS], squared.dtype)
    return ops.sum(ops.exp(squared * rates), -1)


def _mean_within(rows: Tensor, count: Tensor) -> Tensor:
    return 2 * ops.sum(ops.triu(_kernels(rows, rows), 1)) / ops.maximum(count * (count - 1), 1)
