"""JPEG frames to a network's input, inside tf.data."""

import cv2
import numpy as np
import tensorflow as tf

from zoo.video import views
from zoo.video.flow import REST

_LUMA = (0.299, 0.587, 0.114)


def decode_crops(jpegs: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
    """Decode only the (top, left, height, width) box of each frame."""
    return tf.map_fn(
        lambda jpeg: tf.io.decode_and_crop_jpeg(jpeg, box, channels=3, dct_method="INTEGER_ACCURATE"),
        jpegs,
        fn_output_signature=tf.TensorSpec([None, None, 3], tf.uint8),
    )


def finish(frames: tf.Tensor, size: tuple[int, int], flip: tf.Tensor, colour: tf.Tensor) -> tf.Tensor:
    """Resize, recolour and mirror a uint8 clip, all its frames alike. OpenCV does each in uint8."""

    def in_opencv(clip: np.ndarray, mirrored: bool, factors: np.ndarray) -> np.ndarray:
        rows = np.concatenate(views.crop(clip, (0, 0, clip.shape[1], clip.shape[2]), size))
        if (factors != 1).any():
            rows = _recolour(rows, *factors)
        return (cv2.flip(rows, 1) if mirrored else rows).reshape(-1, *size, 3)

    return tf.numpy_function(in_opencv, [frames, flip, colour], tf.uint8, stateful=False)


def resize(frames: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """With only the operations that a served graph may have."""
    fits = tf.reduce_all(tf.shape(frames)[1:3] == size)
    return tf.cond(fits, lambda: frames, lambda: tf.cast(tf.image.resize(frames, size) + 0.5, tf.uint8))


def finish_flow(fields: tf.Tensor, size: tuple[int, int], flip: tf.Tensor, stack: int) -> tf.Tensor:
    """Resize and mirror decoded flow, and put each run of `stack` fields side by side as channels."""

    def mirror() -> tf.Tensor:
        across, down = tf.unstack(tf.reverse(resized, [2]), 2, axis=-1)
        return tf.stack([(2 * REST - 1) - (tf.maximum(across, 1) - 1), down], -1)  # stays within uint8

    resized = resize(fields[..., :2], size)
    stacks = tf.reshape(tf.cond(flip, mirror, lambda: resized), (-1, stack, *size, 2))
    return tf.reshape(tf.transpose(stacks, (0, 2, 3, 1, 4)), (-1, *size, 2 * stack))


def _recolour(rows: np.ndarray, brightness: float, contrast: float, saturation: float) -> np.ndarray:
    """All three are linear, so one product applies them."""
    mix = brightness * contrast * (saturation * np.eye(3) + (1 - saturation) * np.array(_LUMA))
    shift = brightness * (1 - contrast) * np.mean(cv2.mean(rows)[:3])
    return cv2.transform(rows, np.column_stack([mix, [shift] * 3]))
