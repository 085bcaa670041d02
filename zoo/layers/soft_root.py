"""Power normalisation of features."""

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor

_SOFTENING = 0.01


@keras.saving.register_keras_serializable(package="zoo")
class SoftRoot(keras.layers.Layer):
    """A signed square root that is linear near zero, so that its gradient stays bounded.

    Pooled features are mostly small with a few large values, which would otherwise rule a classifier.
    """

    def call(self, x: Tensor) -> Tensor:
        return x * ops.rsqrt(ops.abs(x) + _SOFTENING)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
