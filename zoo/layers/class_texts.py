"""What the names of a model's classes mean."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class ClassTexts(keras.layers.Layer):
    """Gives each clip's embedding, (batch, width), those of the classes: (batch, classes, width).

    They never train. `fill` sets them with `embed`, which is no part of the network. Without it they
    stay random.
    """

    def __init__(
        self,
        texts: Sequence[str],
        embed: Callable[[Sequence[str]], np.ndarray] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.texts = tuple(texts)
        self._embed = embed

    def build(self, input_shape: Shape) -> None:
        self.embeddings = self.add_weight(
            shape=(len(self.texts), input_shape[-1]),
            initializer=keras.initializers.RandomNormal(stddev=1),
            trainable=False,
            name="embeddings",
        )

    def fill(self) -> None:
        if self._embed:
            self.embeddings.assign(self._embed(tuple(self.texts)))

    def call(self, clips: Tensor) -> Tensor:
        return ops.tile(ops.expand_dims(self.embeddings, 0), (ops.shape(clips)[0], 1, 1))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], len(self.texts), input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "texts": list(self.texts)}
