"""JPEG frames to a network's input, inside tf.data."""

import tensorflow as tf

_LUMA = (0.299, 0.587, 0.114)


def decode_crops(jpegs: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
    """Decode only the (top, left, height, width) box of each frame."""
    return tf.map_fn(
        lambda jpeg: tf.io.decode_and_crop_jpeg(jpeg, box, channels=3, dct_method="INTEGER_ACCURATE"),
        jpegs,
        fn_output_signature=tf.TensorSpec([None, None, 3], tf.uint8),
    )


def finish(frames: tf.Tensor, size: tuple[int, int], flip: tf.Tensor, colour: tf.Tensor) -> tf.Tensor:
    """Resize, recolour and mirror a uint8 clip, all its frames alike."""
    untouched = tf.reduce_all(tf.shape(frames)[1:3] == size) & tf.reduce_all(colour == 1)

    def resample() -> tf.Tensor:
        resized = tf.image.resize(frames, size)
        recoloured = tf.cond(tf.reduce_all(colour == 1), lambda: resized, lambda: _recolour(resized, colour))
        return tf.cast(recoloured + 0.5, tf.uint8)

    resized = tf.cond(untouched, lambda: frames, resample)
    return tf.cond(flip, lambda: tf.reverse(resized, [2]), lambda: resized)


def _recolour(frames: tf.Tensor, colour: tf.Tensor) -> tf.Tensor:
    """Brightness, contrast and saturation are linear, so one product applies all three."""
    brightness, contrast, saturation = tf.unstack(colour, 3)
    to_grey = tf.constant([[share] * 3 for share in _LUMA])
    mix = brightness * contrast * (saturation * tf.eye(3) + (1 - saturation) * to_grey)
    shift = brightness * (1 - contrast) * tf.reduce_mean(frames)
    mixed = tf.reshape(tf.reshape(frames, [-1, 3]) @ mix, tf.shape(frames))
    return tf.clip_by_value(mixed + shift, 0, 255)
