"""Operations that TensorFlow has a faster kernel for, with `keras.ops` on the other backends."""

from collections.abc import Callable
from typing import Any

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


def scan(advance: Callable[[tuple, Tensor], tuple], state: tuple, steps: Tensor) -> tuple[Tensor, tuple]:
    """Advance a state through steps. Returns its first tensor after each of them, and the last state."""
    if keras.backend.backend() != "tensorflow":
        state, states = ops.scan(lambda state, step: (advance(state, step),) * 2, state, steps)
        return states[0], state
    import tensorflow as tf

    # Keras's scan also collects the rest of the state, and passes all of it through lists.
    count = tf.shape(steps)[0]
    given = tf.TensorArray(steps.dtype, count, element_shape=steps.shape[1:]).unstack(steps)

    def body(place: Tensor, state: tuple, found: Any) -> tuple:
        state = advance(state, given.read(place))
        return place + 1, state, found.write(place, state[0])

    found = tf.TensorArray(state[0].dtype, count, element_shape=state[0].shape)
    _, state, found = tf.while_loop(
        lambda place, *_: place < count, body, (0, state, found), parallel_iterations=1
    )
    return found.stack(), state


def recurrence(
    run: Callable[..., tuple], projected: Tensor, kernel: Tensor, state: list[Tensor], training: bool
) -> tuple:
    """`run(projected, recur, *state)`, where `recur` multiplies by `kernel`, with a quick gradient.

    Step t must use `projected[t] + recur(outputs[t - 1])`. The outputs come first among the results, and
    the one before them first in the state. The kernel's gradient then follows from `projected`'s in one
    product, where each step would otherwise make and add a matrix of its size.
    """
    if not training or keras.backend.backend() != "tensorflow":
        return run(projected, lambda output: output @ kernel, *state)
    import tensorflow as tf

    @tf.custom_gradient
    def whole(projected: Tensor, kernel: Tensor, *state: Tensor) -> tuple[tuple, Callable[..., tuple]]:
        # A product that transposes the kernel itself is four times slower. TensorFlow would turn a plain
        # matrix's transpose back into one.
        transposed = tf.transpose(kernel[None], (0, 2, 1))[0]

        @tf.custom_gradient
        def recur(output: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
            return output @ kernel, lambda upstream: upstream @ transposed

        with tf.GradientTape(persistent=True) as tape:
            tape.watch([projected, *state])
            results = run(projected, recur, *state)

        def gradients(*upstream: Tensor) -> tuple:
            by_step, *by_state = tape.gradient(results, [projected, *state], upstream)
            before = tf.concat([state[0][None], results[0][:-1]], 0)
            rows = (tf.reshape(each, (-1, each.shape[-1])) for each in (before, by_step))
            return by_step, tf.matmul(*rows, transpose_a=True), *by_state

        return results, gradients

    return whole(projected, tf.convert_to_tensor(kernel), *state)
