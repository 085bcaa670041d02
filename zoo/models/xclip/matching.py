"""The layers that compare a video with the texts of its classes."""

import math

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor
from zoo.layers.transformer import TransformerParts

_DECODERS = ("prompts_generator.decoder.0", "prompts_generator.decoder.1")


@keras.saving.register_keras_serializable(package="zoo")
class PromptGenerator(TransformerParts):
    """Shift each class's embedding by what it finds among a clip's patches."""

    def build(self, texts_shape: Shape, tokens_shape: Shape) -> None:
        width, channels = texts_shape[-1], tokens_shape[-1]
        self.add_norm("prompts_visual_layernorm", channels)
        self.add_linear("prompts_visual_projection", channels, width, bias=False)
        self.add_norm("prompts_generator.layernorm", width)
        for decoder in _DECODERS:
            self.add_norm(f"{decoder}.norm1", width)
            self.add_attention(f"{decoder}.cross_attn", width, out="proj", bias=False)
            self.add_norm(f"{decoder}.norm3", width)
            self.add_perceptron(f"{decoder}.mlp.0", f"{decoder}.mlp.3", width)
        self.add_part("prompts_generator.alpha", width, start=0.1)

    def call(self, texts: Tensor, tokens: Tensor) -> Tensor:
        # The projection is linear, so it can follow the mean over frames, where it costs less.
        patches = ops.mean(self.norm("prompts_visual_layernorm", tokens[:, :, 1:]), 1)
        patches = self.norm("prompts_generator.layernorm", self.linear("prompts_visual_projection", patches))
        x = texts
        for decoder in _DECODERS:
            x = x + self.attend(
                f"{decoder}.cross_attn", self.norm(f"{decoder}.norm1", x), patches, out="proj"
            )
            x = x + self.perceptron(f"{decoder}.mlp.0", f"{decoder}.mlp.3", self.norm(f"{decoder}.norm3", x))
        return texts + x * self.parts["prompts_generator.alpha"]

    def compute_output_shape(self, texts_shape: Shape, tokens_shape: Shape) -> Shape:
        return texts_shape


@keras.saving.register_keras_serializable(package="zoo")
class MatchTexts(TransformerParts):
    """Join the video's unit embedding, its logits less their mean, and that mean.

    The logits are large and close together, so half precision would round their differences away if they
    were kept whole.
    """

    def build(self, video_shape: Shape, texts_shape: Shape) -> None:
        self.add_part("logit_scale", start=math.log(1 / 0.07), exact=True)

    def call(self, video: Tensor, texts: Tensor) -> Tensor:
        video, texts = _unit(video), _unit(texts)
        mean = ops.mean(texts, 1, keepdims=True)
        directions = ops.concatenate([texts - mean, mean], 1)
        logits = ops.sum(directions * ops.expand_dims(video, 1), -1) * ops.exp(self.parts["logit_scale"])
        return ops.concatenate([video, logits], -1)

    def compute_output_shape(self, video_shape: Shape, texts_shape: Shape) -> Shape:
        return (video_shape[0], video_shape[1] + texts_shape[1] + 1)


def _unit(x: Tensor) -> Tensor:
    x = ops.cast(x, "float32")
    return x * ops.rsqrt(ops.sum(ops.square(x), -1, keepdims=True) + 1e-12)
