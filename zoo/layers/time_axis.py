"""Moving time into the batch axis and back, so that a 2D network sees all frames in one call."""

from typing import Any

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class FoldTime(keras.layers.Layer):
    """(batch, frames, ...) to (batch × frames, ...), keeping the type.

    Example:
        images = FoldTime()(clips)
    """

    def call(self, clips: Tensor) -> Tensor:
        return ops.reshape(clips, (-1, *clips.shape[2:]))

    def compute_output_spec(self, clips: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(clips.shape), clips.dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, frames, *rest = input_shape
        return (batch and frames and batch * frames, *rest)


@keras.saving.register_keras_serializable(package="zoo")
class UnfoldTime(keras.layers.Layer):
    """(batch × frames, ...) to (batch, frames, ...).

    With no `frames`, it is also given the clips that were folded, and takes their length.

    Example:
        sequences = UnfoldTime(frames=8)(image_features)
    """

    def __init__(self, frames: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames = frames

    def call(self, images: Tensor, clips: Tensor | None = None) -> Tensor:
        return ops.reshape(images, (-1, self.frames or ops.shape(clips)[1], *images.shape[1:]))

    def compute_output_shape(self, images_shape: Shape) -> Shape:
        images, *rest = images_shape
        return (images and self.frames and images // self.frames, self.frames, *rest)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "frames": self.frames}
