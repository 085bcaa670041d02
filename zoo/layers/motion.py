"""A fixed first layer that shows a small network how things move."""

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor

CELL = 4
_CHANNELS = 14
# About the energy of compression noise, so that flat regions read as still.
_NOISE = 1e-3


@keras.saving.register_keras_serializable(package="zoo")
class MotionCells(keras.layers.Layer):
    """Describe each 4×4 cell of each uint8 frame mostly by its motion, and faintly by its grey levels.

    A network that starts from pixels and sees few scenes learns their backgrounds. The direction and
    amount of motion, divided by the local contrast, look alike in every scene. The channels are those
    three at two scales, 2×2 differences from the clip's mean frame, and 2×2 grey levels.

    Example:
        x = MotionCells()(frames)  # 16×112×112×3 to 16×28×28×14
    """

    def call(self, pixels: Tensor) -> Tensor:
        _, frames, height, width, _ = ops.shape(pixels)
        images = ops.reshape(ops.cast(pixels, "float32"), (-1, height, width, 3))
        fine = ops.conv(images, ops.full((2, 2, 3, 1), 1 / (12 * 128), "float32"), 2) - 1
        rows, columns = height // CELL, width // CELL
        grey = ops.swapaxes(ops.reshape(fine, (-1, rows, 2, columns, 2)), 2, 3)
        grey = ops.reshape(grey, (-1, frames, rows * columns, 4))
        motions = [_motion(fine, frames, 4, 2), _motion(ops.average_pool(fine, 2), frames, 3, 1)]
        channels = [
            *(ops.reshape(motion, (-1, frames, rows * columns, 3)) for motion in motions),
            0.5 * ops.tanh(3 * (grey - ops.mean(grey, 1, keepdims=True))),
            0.25 * grey,
        ]
        cells = ops.reshape(ops.concatenate(channels, -1), (-1, frames, rows, columns, _CHANNELS))
        return ops.cast(cells, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, frames, *sides, _ = input_shape
        return (batch, frames, *(side and side // CELL for side in sides), _CHANNELS)


def _motion(images: Tensor, frames: int, window: int, stride: int) -> Tensor:
    """Each window's leftward and upward motion towards the next frame, and its share of change."""
    _, height, width, _ = ops.shape(images)
    now = ops.reshape(images, (-1, frames, height, width))
    later = ops.concatenate([now[:, 1:], now[:, -1:]], 1)
    change = later - now
    between = ops.pad(now + later, [(0, 0), (0, 0), (1, 1), (1, 1)], "symmetric") / 2
    across = between[:, :, 1:-1, 2:] - between[:, :, 1:-1, :-2]
    down = between[:, :, 2:, 1:-1] - between[:, :, :-2, 1:-1]
    products = [change * across, change * down, change * change, across * across + down * down]
    stacked = ops.reshape(ops.stack(products, -1), (-1, height, width, 4))
    left, up, changed, contrast = ops.split(ops.average_pool(stacked, window, stride, "same"), 4, -1)
    energy = changed + contrast / 4 + _NOISE
    return ops.concatenate([2 * left / energy, 2 * up / energy, ops.sqrt(changed / energy)], -1)
