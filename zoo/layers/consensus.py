"""Merging the scores of a video's segments."""

from typing import Any

import keras
from keras import ops

from zoo import errors
from zoo.layers.shapes import Shape, Tensor

KINDS = ("average", "max", "weighted")


@keras.saving.register_keras_serializable(package="zoo")
class Consensus(keras.layers.Layer):
    """Merge logits (batch, segments, classes) into (batch, classes).

    `weighted` learns one share per segment. The shares sum to one and start equal, as in `average`.

    Example:
        logits = Consensus("max")(segment_logits)
    """

    def __init__(self, kind: str = "average", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if kind not in KINDS:
            raise errors.unknown("consensus", kind, KINDS)
        self.kind = kind

    def build(self, input_shape: Shape) -> None:
        if self.kind == "weighted":
            self.importance = self.add_weight(shape=(input_shape[1],), initializer="zeros", name="importance")

    def call(self, logits: Tensor) -> Tensor:
        if self.kind == "max":
            return ops.max(logits, axis=1)
        if self.kind == "weighted":
            return ops.sum(logits * ops.expand_dims(ops.softmax(self.importance), -1), axis=1)
        return ops.mean(logits, axis=1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], *input_shape[2:])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kind": self.kind}
