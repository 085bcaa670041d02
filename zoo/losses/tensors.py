"""Arithmetic that the losses share."""

from keras import ops

from zoo.layers.shapes import Tensor

# A vector with a smaller squared length has no direction.
NEGLIGIBLE = 1e-12


def as_tensor(values: Tensor, dtype: str) -> Tensor:
    return ops.cast(ops.convert_to_tensor(values), dtype)


def dot(x: Tensor, y: Tensor) -> Tensor:
    return ops.einsum("...c,...c->...", x, y)


def inverse_length(x: Tensor) -> Tensor:
    squared = dot(x, x)
    return ops.where(squared < NEGLIGIBLE, 0, ops.rsqrt(ops.maximum(squared, NEGLIGIBLE)))
