"""Seeing the whole batch from one replica of `tf.distribute`. Shares may be uneven.

Every replica must make the same calls in the same order. Outside a replica, the batch is already whole.
"""

from collections.abc import Callable
from typing import Any

import keras

from zoo.layers.shapes import Tensor


def count() -> int:
    """How many replicas share the batch that is being computed."""
    if keras.backend.backend() != "tensorflow":
        return 1
    import tensorflow as tf

    context = tf.distribute.get_replica_context()
    return context.num_replicas_in_sync if context else 1


def total(x: Tensor) -> Tensor:
    """The sum over replicas. Its gradient is the sum of theirs."""
    import tensorflow as tf

    return tf.distribute.get_replica_context().all_reduce("SUM", x)


def gather(rows: Any) -> Any:
    """Every replica's rows, in order, for each tensor of a structure. Gradients go back to their owners."""
    if count() == 1:
        return rows
    import tensorflow as tf

    # TensorFlow's all_gather takes shares to be even in its gradient, so this adds up padded rows.
    margins = _margins(keras.tree.flatten(rows)[0])

    def whole(x: Tensor) -> Tensor:
        carried = tf.cast(x, tf.float32 if x.dtype.is_floating else tf.int64)
        return tf.ensure_shape(tf.cast(total(_pad(carried, margins)), x.dtype), (None, *x.shape[1:]))

    return keras.tree.map_structure(whole, rows)


def in_place(operation: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Run a random operation on rows where they lie in the whole batch, so they get that batch's noise."""
    import tensorflow as tf

    margins = _margins(x)
    return tf.ensure_shape(operation(_pad(x, margins))[margins[0] : margins[0] + tf.shape(x)[0]], x.shape)


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean and variance over the whole batch, in one exchange."""
    import tensorflow as tf

    cells = tf.reshape(x, (-1, x.shape[-1]))
    size = tf.cast(tf.shape(cells)[0], x.dtype)
    mean = tf.reduce_sum(cells, 0) / tf.maximum(size, 1)
    scatter = tf.reduce_sum(tf.math.squared_difference(cells, tf.stop_gradient(mean)), 0)
    # The squared mean is added and taken away again, which in float32 would cost a small variance.
    size, mean, scatter = (tf.cast(each, tf.float64) for each in (size, mean, scatter))
    own = tf.stack([size * tf.ones_like(mean), size * mean, scatter + size * tf.square(mean)])
    size, first, second = tf.unstack(total(own), 3)
    return tf.cast(first / size, x.dtype), tf.cast(second / size - tf.square(first / size), x.dtype)


def _margins(x: Tensor) -> Tensor:
    """How many rows the replicas before this one have, and those after it."""
    import tensorflow as tf

    place = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int32)
    sizes = total(tf.one_hot(place, count(), dtype=tf.int64) * tf.shape(x, tf.int64)[0])
    return tf.cast([tf.reduce_sum(sizes[:place]), tf.reduce_sum(sizes[place + 1 :])], tf.int32)


def _pad(x: Tensor, margins: Tensor) -> Tensor:
    import tensorflow as tf

    padded = tf.pad(x, tf.pad(margins[None], [[0, len(x.shape) - 1], [0, 0]]))
    return tf.ensure_shape(padded, (None, *x.shape[1:]))
