"""CLIP's kind of transformer: norm before attention, and a sigmoid in place of GELU's curve."""

from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.shapes import Shape, Tensor

HEAD_WIDTH = 64
_EPSILON = 1e-5


class TransformerParts(keras.layers.Layer):
    """A layer made of named linear maps, norms and attentions.

    It holds their weights itself, under dotted names. That builds faster than nested layers, and one
    precision policy covers them all.

    Args:
        blank: draw no random weights, since a file will replace them.
    """

    def __init__(self, blank: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._blank = blank
        self.parts: dict[str, keras.Variable] = {}

    def add_part(self, name: str, *shape: int, start: float | None = None, exact: bool = False) -> None:
        """Add a weight that is random unless it has a `start`, and float32 in any precision if `exact`."""
        if start is None and not self._blank:
            initializer = keras.initializers.RandomNormal(stddev=0.02)
        else:
            initializer = keras.initializers.Constant(start) if start else keras.initializers.Zeros()
        self.parts[name] = self.add_weight(
            shape=shape, initializer=initializer, autocast=not exact, name=name
        )

    def add_linear(self, name: str, inputs: int, outputs: int, bias: bool = True) -> None:
        self.add_part(f"{name}.kernel", inputs, outputs)
        if bias:
            self.add_part(f"{name}.bias", outputs, start=0)

    def add_norm(self, name: str, width: int) -> None:
        self.add_part(f"{name}.gamma", width, start=1, exact=True)
        self.add_part(f"{name}.beta", width, start=0, exact=True)

    def add_attention(self, name: str, width: int, out: str = "out_proj", bias: bool = True) -> None:
        for role in "qkv":
            self.add_linear(f"{name}.{role}_proj", width, width, bias)
        self.add_linear(f"{name}.{out}", width, width)

    def add_perceptron(self, first: str, second: str, width: int) -> None:
        self.add_linear(first, width, 4 * width)
        self.add_linear(second, 4 * width, width)

    def linear(self, name: str, x: Tensor) -> Tensor:
        # TensorFlow fuses the bias into the product only for plain matrices.
        y = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), self.parts[f"{name}.kernel"])
        if f"{name}.bias" in self.parts:
            y = ops.add(y, self.parts[f"{name}.bias"])
        return ops.reshape(y, (-1, *x.shape[1:-1], y.shape[-1]))

    def norm(self, name: str, x: Tensor) -> Tensor:
        x = ops.cast(x, "float32")
        centred = x - ops.mean(x, -1, keepdims=True)
        scaled = centred * ops.rsqrt(ops.mean(ops.square(centred), -1, keepdims=True) + _EPSILON)
        return ops.cast(scaled * self.parts[f"{name}.gamma"] + self.parts[f"{name}.beta"], self.compute_dtype)

    def attend(
        self, name: str, x: Tensor, context: Tensor, out: str = "out_proj", causal: bool = False
    ) -> Tensor:
        """What each of the tokens `x` reads from `context`. Both are (batch, tokens, width)."""

        def by_head(role: str, tokens: Tensor) -> Tensor:
            shape = (-1, tokens.shape[1], tokens.shape[2] // HEAD_WIDTH, HEAD_WIDTH)
            return ops.transpose(ops.reshape(self.linear(f"{name}.{role}_proj", tokens), shape), (0, 2, 1, 3))

        scores = ops.matmul(by_head("q", x), ops.transpose(by_head("k", context), (0, 1, 3, 2)))
        scores = scores * HEAD_WIDTH**-0.5
        if causal:
            scores += ops.cast(np.triu(np.full(tuple(scores.shape[-2:]), -1e9, "float32"), 1), scores.dtype)
        read = ops.transpose(ops.matmul(ops.softmax(scores), by_head("v", context)), (0, 2, 1, 3))
        return self.linear(f"{name}.{out}", ops.reshape(read, (-1, *x.shape[1:])))

    def perceptron(self, first: str, second: str, x: Tensor) -> Tensor:
        hidden = self.linear(first, ops.reshape(x, (-1, x.shape[-1])))
        return ops.reshape(self.linear(second, hidden * ops.sigmoid(1.702 * hidden)), (-1, *x.shape[1:]))


@keras.saving.register_keras_serializable(package="zoo")
class TransformerBlock(TransformerParts):
    """Self-attention and then a perceptron, each added to the tokens: (batch, tokens, width).

    The width is a multiple of 64, which is each head's. With `causal`, no token sees a later one.

    Example:
        tokens = TransformerBlock()(tokens)
    """

    def __init__(self, causal: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.causal = causal

    def build(self, input_shape: Shape) -> None:
        width = input_shape[-1]
        self.add_norm("layer_norm1", width)
        self.add_attention("self_attn", width)
        self.add_norm("layer_norm2", width)
        self.add_perceptron("mlp.fc1", "mlp.fc2", width)

    def call(self, tokens: Tensor) -> Tensor:
        asking = self.norm("layer_norm1", tokens)
        tokens = tokens + self.attend("self_attn", asking, self.context(tokens, asking), causal=self.causal)
        return tokens + self.perceptron("mlp.fc1", "mlp.fc2", self.norm("layer_norm2", tokens))

    def context(self, tokens: Tensor, normalised: Tensor) -> Tensor:
        """What the tokens attend to."""
        return normalised

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "causal": self.causal}
