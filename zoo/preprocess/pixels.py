"""JPEG frames to a network's input, inside tf.data."""

import tensorflow as tf

from zoo.video.flow import REST

_LUMA = (0.299, 0.587, 0.114)


def decode_crops(jpegs: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
    """Decode only the (top, left, height, width) box of each frame."""
    return tf.map_fn(
        lambda jpeg: tf.io.decode_and_crop_jpeg(jpeg, box, channels=3, dct_method="INTEGER_ACCURATE"),
        jpegs,
        fn_output_signature=tf.TensorSpec([None, None, 3], tf.uint8),
    )


def finish(frames: tf.Tensor, size: tuple[int, int], flip: tf.Tensor, colour: tf.Tensor | None) -> tf.Tensor:
    """Resize, recolour and mirror a uint8 clip, all its frames alike."""
    plain = True if colour is None else tf.reduce_all(colour == 1)
    untouched = tf.reduce_all(tf.shape(frames)[1:3] == size) & plain

    def resample() -> tf.Tensor:
        resized = tf.image.resize(frames, size)
        if colour is None:
            return tf.cast(resized + 0.5, tf.uint8)
        return tf.cast(tf.cond(plain, lambda: resized, lambda: _recolour(resized, colour)) + 0.5, tf.uint8)

    resized = tf.cond(untouched, lambda: frames, resample)
    return tf.cond(flip, lambda: tf.reverse(resized, [2]), lambda: resized)


def finish_flow(fields: tf.Tensor, size: tuple[int, int], flip: tf.Tensor, stack: int) -> tf.Tensor:
    """Resize and mirror decoded flow, and put each run of `stack` fields side by side as channels."""

    def mirror() -> tf.Tensor:
        across, down = tf.unstack(tf.reverse(resized, [2]), 2, axis=-1)
        return tf.stack([(2 * REST - 1) - (tf.maximum(across, 1) - 1), down], -1)  # stays within uint8

    resized = finish(fields[..., :2], size, tf.constant(False), None)
    stacks = tf.reshape(tf.cond(flip, mirror, lambda: resized), (-1, stack, *size, 2))
    return tf.reshape(tf.transpose(stacks, (0, 2, 3, 1, 4)), (-1, *size, 2 * stack))


def _recolour(frames: tf.Tensor, colour: tf.Tensor) -> tf.Tensor:
    """Brightness, contrast and saturation are linear, so one product applies all three."""
    brightness, contrast, saturation = tf.unstack(colour, 3)
    to_grey = tf.constant([[share] * 3 for share in _LUMA])
    mix = brightness * contrast * (saturation * tf.eye(3) + (1 - saturation) * to_grey)
    shift = brightness * (1 - contrast) * tf.reduce_mean(frames)
    mixed = tf.reshape(tf.reshape(frames, [-1, 3]) @ mix, tf.shape(frames))
    return tf.clip_by_value(mixed + shift, 0, 255)
