"""Optical flow drawn for a network that has only seen photographs."""

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor
from zoo.video.flow import LEVELS_PER_PIXEL, REST

# Motion much below this many pixels is noise, and stays faint.
_FAINT = 0.15
_DIRECTION_GAIN, _SPEED_GAIN = 35, 50


@keras.saving.register_keras_serializable(package="zoo")
class FlowPicture(keras.layers.Layer):
    """From a uint8 stack of flow, (batch, height, width, 2 × fields), to three channels from 0 to 255.

    They show the mean field's two components and its speed. The whole picture's motion, which is mostly
    the camera's, is taken out, and the rest is scaled to one contrast.
    """

    def call(self, stacks: Tensor) -> Tensor:
        levels = ops.cast(stacks, "float32")
        fields = stacks.shape[-1] // 2
        motion = ops.matmul(levels, ops.tile(ops.eye(2), (fields, 1)) / (fields * LEVELS_PER_PIXEL))
        motion = motion - REST / LEVELS_PER_PIXEL
        motion = motion - ops.mean(motion, (1, 2), keepdims=True)
        squared = ops.matmul(ops.square(motion), ops.ones((2, 1)))
        typical = ops.sqrt(ops.mean(squared, (1, 2), keepdims=True)) + _FAINT
        channels = [128 + motion * (_DIRECTION_GAIN / typical), ops.sqrt(squared) * (_SPEED_GAIN / typical)]
        return ops.clip(ops.concatenate(channels, -1), 0, 255)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], 3)
