"""Merging the scores of a video's segments, and of its streams."""

import math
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


@keras.saving.register_keras_serializable(package="zoo")
class MeanProbability(keras.layers.Layer):
    """From several streams' logits to logits whose softmax is the mean of their probabilities.

    Example:
        logits = MeanProbability()([rgb_logits, flow_logits])
    """

    def call(self, streams: list[Tensor]) -> Tensor:
        logs = ops.stack([ops.log_softmax(logits) for logits in streams])
        return ops.logsumexp(logs, 0) - math.log(len(streams))

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        return input_shape[0]
