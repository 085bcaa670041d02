"""Frames of any size, as a client sends them, to a network's input inside its graph."""

import tensorflow as tf

from zoo.card import InputSpec
from zoo.preprocess.pixels import finish_flow, resize


def from_jpegs(jpegs: tf.Tensor, spec: InputSpec) -> tf.Tensor:
    """Strings to uint8 (moments, height, width, channels). Flow has `spec.stack` fields for each moment."""

    def prepare(jpeg: tf.Tensor) -> tf.Tensor:
        picture = tf.io.decode_jpeg(jpeg, channels=3, dct_method="INTEGER_ACCURATE")
        picture = _crop_centre(picture if spec.flow else _shrink(picture, spec.short_side), spec)
        return resize(picture[None], spec.size)[0]

    each = tf.TensorSpec([*spec.size, 3], tf.uint8)
    pictures = tf.map_fn(prepare, tf.reshape(jpegs, [-1]), fn_output_signature=each)
    return finish_flow(pictures, spec.size, tf.constant(False), spec.stack) if spec.flow else pictures


def from_raw(frames: tf.Tensor, spec: InputSpec) -> tf.Tensor:
    """The same, from each moment's own bytes."""
    return tf.reshape(tf.io.decode_raw(frames, tf.uint8), [tf.size(frames), *spec.shape[1:]])


def _sides(picture: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.shape(picture)[:2], tf.float64)


def _shrink(picture: tf.Tensor, short_side: int) -> tf.Tensor:
    """Like the video decoder's, this filter widens as it shrinks."""
    scale = short_side / tf.reduce_min(_sides(picture))

    def shrunk() -> tf.Tensor:
        size = tf.cast(tf.round(_sides(picture) * scale), tf.int32)
        return tf.cast(tf.image.resize(picture, size, antialias=True) + 0.5, tf.uint8)

    return tf.cond(scale < 1, shrunk, lambda: picture)


def _crop_centre(picture: tf.Tensor, spec: InputSpec) -> tf.Tensor:
    """The box of `views.centre_box`, for a size that is known only when the graph runs."""
    if spec.crop is None:
        return picture
    sides, size = _sides(picture), tf.constant(spec.size, tf.float64)
    kept = tf.clip_by_value(tf.round(size * tf.reduce_min(sides / size) * spec.crop), 1, sides)
    start = tf.cast((sides - kept) / 2, tf.int32)
    end = start + tf.cast(kept, tf.int32)
    return picture[start[0] : end[0], start[1] : end[1]]
