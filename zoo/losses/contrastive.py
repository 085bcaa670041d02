"""Drawing together the embeddings of one class."""

import math
import numbers
from typing import Any

import keras
from keras import ops

from zoo.errors import ZooError
from zoo.layers import replicas
from zoo.layers.shapes import Tensor
from zoo.losses.tensors import NEGLIGIBLE, as_tensor, inverse_length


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
        squared = _squared_distances(embeddings * inverse_length(embeddings)[:, None])
        distances = ops.where(squared < NEGLIGIBLE, 0, ops.sqrt(ops.maximum(squared, NEGLIGIBLE)))
        terms = matches * squared + (1 - matches) * ops.square(ops.relu(self.margin - distances))
        pairs = ops.triu(weights[:, None] * weights[None], 1)
        return ops.divide_no_nan(ops.sum(pairs * terms), ops.sum(pairs))

    def _rows(self, labels: Tensor, embeddings: Tensor, weights: Tensor | None) -> tuple[Tensor, ...]:
        labels, embeddings = ops.convert_to_tensor(labels), as_tensor(embeddings, self.dtype)
        weights = ops.reshape(as_tensor(1 if weights is None else weights, self.dtype), (-1,))
        rows = {*labels.shape[:1], *embeddings.shape[:1], *(set(weights.shape) - {1})} - {None}
        if len(embeddings.shape) != 2 or len(labels.shape) == 0 or len(rows) > 1:
            raise ZooError(
                f"Contrastive got labels of shape {tuple(labels.shape)} and embeddings of shape "
                f"{tuple(embeddings.shape)}. Give it (batch, size) embeddings, with one label for each row, "
                "and one sample weight for each if there are any."
            )
        return labels, embeddings, weights * ops.ones_like(embeddings[:, 0])


def _squared_distances(rows: Tensor) -> Tensor:
    # Centred rows lose little to rounding when they all lie close together, as in a collapsed embedding.
    rows = rows - ops.stop_gradient(ops.mean(rows, 0))
    products = ops.matmul(rows, ops.transpose(rows))
    lengths = ops.einsum("ii->i", products)
    return ops.relu(lengths[:, None] + lengths[None] - 2 * products)
