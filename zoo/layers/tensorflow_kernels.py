"""Operations that TensorFlow has a faster kernel for, with `keras.ops` on the other backends."""

import keras
from keras import ops

from zoo.layers import replicas
from zoo.layers.shapes import Tensor


def batch_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise by the statistics of all replicas' batch. Returns the result, the mean and the variance."""
    alone = replicas.count() == 1
    if alone and keras.backend.backend() == "tensorflow" and beta.dtype == "float32":
        return _fused_batch_norm(x, gamma, beta, epsilon)
    precise = ops.cast(x, beta.dtype)
    axes = list(range(len(x.shape) - 1))
    mean, variance = ops.moments(precise, axes) if alone else replicas.moments(precise)
    gain = gamma * ops.rsqrt(variance + epsilon)
    return ops.cast(precise * gain + (beta - mean * gain), x.dtype), mean, variance


def _fused_batch_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    import tensorflow as tf

    images = x if len(x.shape) == 4 else tf.reshape(x, (tf.shape(x)[0], -1, 1, x.shape[-1]))
    y, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(images, gamma, beta, epsilon=epsilon)
    count = tf.cast(tf.size(x, tf.int64) // x.shape[-1], tf.float32)
    return y if images is x else tf.reshape(y, ops.shape(x)), mean, unbiased * (1 - 1 / count)
