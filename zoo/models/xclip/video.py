"""The layers that turn frames into a video's embedding. Their weights have the publisher's names."""

from typing import Any

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor
from zoo.layers.transformer import TransformerBlock, TransformerParts

PATCH = 32


@keras.saving.register_keras_serializable(package="zoo")
class PatchTokens(TransformerParts):
    """Square images to a summary token, followed by a token for each patch."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width

    def build(self, input_shape: Shape) -> None:
        self.add_linear("embeddings.patch_embedding", PATCH * PATCH * 3, self.width, bias=False)
        self.add_part("embeddings.class_embedding", self.width)
        self.add_part("embeddings.position_embedding.weight", *self.compute_output_shape(input_shape)[1:])
        self.add_norm("pre_layernorm", self.width)

    def call(self, images: Tensor) -> Tensor:
        side = images.shape[1] // PATCH
        rows = ops.transpose(ops.reshape(images, (-1, PATCH, side, PATCH * 3)), (0, 2, 1, 3))
        patches = self.linear("embeddings.patch_embedding", ops.reshape(rows, (-1, side**2, PATCH**2 * 3)))
        summary = ops.zeros_like(patches[:, :1]) + self.parts["embeddings.class_embedding"]
        tokens = ops.concatenate([summary, patches], 1) + self.parts["embeddings.position_embedding.weight"]
        return self.norm("pre_layernorm", tokens)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], 1 + (input_shape[1] // PATCH) ** 2, self.width)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}


@keras.saving.register_keras_serializable(package="zoo")
class CrossFrameBlock(TransformerBlock):
    """A block in which each frame's tokens also attend to a message from the clip's other frames."""

    def __init__(self, frames: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames = frames

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        width = input_shape[-1]
        self.add_linear("message_fc", width, width)
        self.add_norm("message_ln", width)
        self.add_attention("message_attn", width)

    def context(self, tokens: Tensor, normalised: Tensor) -> Tensor:
        width = tokens.shape[-1]
        messages = self.linear("message_fc", ops.reshape(tokens[:, 0], (-1, self.frames, width)))
        asking = self.norm("message_ln", messages)
        messages = ops.reshape(messages + self.attend("message_attn", asking, asking), (-1, 1, width))
        return ops.concatenate([normalised, self.norm("layer_norm1", messages)], 1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "frames": self.frames}


@keras.saving.register_keras_serializable(package="zoo")
class FrameEmbeddings(TransformerParts):
    """Tokens, (batch, frames, tokens, channels), to each frame's embedding, without and with its moment."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width

    def build(self, input_shape: Shape) -> None:
        _, frames, _, channels = input_shape
        self.add_norm("vision_model.post_layernorm", channels)
        self.add_linear("visual_projection", channels, self.width, bias=False)
        self.add_part("mit.position_embedding", frames, self.width)

    def call(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        frames = self.linear("visual_projection", self.norm("vision_model.post_layernorm", tokens[:, :, 0]))
        return frames, frames + self.parts["mit.position_embedding"]

    def compute_output_shape(self, input_shape: Shape) -> tuple[Shape, Shape]:
        shape = (*input_shape[:2], self.width)
        return shape, shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}
