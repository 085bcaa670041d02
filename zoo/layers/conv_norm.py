"""A convolution and its batch norm in one layer, so that fixed statistics cost nothing."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from zoo import errors
from zoo.layers.convolution import Convolution
from zoo.layers.shapes import Shape, Tensor
from zoo.layers.tensorflow_kernels import batch_norm

PADDINGS = ("same", "symmetric")


@keras.saving.register_keras_serializable(package="zoo")
class ConvNorm(keras.layers.Layer):
    """`activation(batch_norm(convolve(x)) + shortcut)`, on images or on clips, channels last.

    Unless it is learning its statistics, the layer folds them into the kernel and a bias. That leaves
    a sequence of operations that runtimes fuse into one, and gamma and beta still get gradients.
    On clips, a window that spans only space or only time runs as a 2D convolution, as does every
    window when training in bfloat16.

    Args:
        filters: the output channels. None makes the convolution depthwise, which is for images only.
        kernel_size, strides: one number for every axis, or one each.
        padding: `same` as in TensorFlow, or `symmetric` as in PyTorch: half the kernel on each side.
            They differ only with a stride.
        scale: whether the norm has a gamma.
        frozen_statistics: use the moving statistics in training too, and never update them.

    Example:
        y = ConvNorm(64, 3, activation="relu")(x)
        y = ConvNorm(64, 3, activation="relu")(y, shortcut=x)
    """

    def __init__(
        self,
        filters: int | None,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        *,
        padding: str = "same",
        activation: str | None = None,
        scale: bool = True,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        frozen_statistics: bool = False,
        kernel_initializer: Any = "he_normal",
        gamma_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if padding not in PADDINGS:
            raise errors.unknown("padding", padding, PADDINGS)
        self.filters = filters
        self.kernel_size = kernel_size if isinstance(kernel_size, int) else tuple(kernel_size)
        self.strides = strides if isinstance(strides, int) else tuple(strides)
        self.padding = padding
        self.activation = keras.activations.get(activation)
        self.scale = scale
        self.epsilon = epsilon
        self.momentum = momentum
        self.frozen_statistics = frozen_statistics
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.gamma_initializer = keras.initializers.get(gamma_initializer)

    def build(self, input_shape: Shape) -> None:
        def add(name: str, shape: Shape, initializer: Any, trainable: bool = True) -> keras.Variable:
            # Folding needs full precision, whatever the convolution runs in.
            return self.add_weight(
                name=name, shape=shape, initializer=initializer, trainable=trainable, autocast=False
            )

        window = _per_axis(self.kernel_size, input_shape)
        channels = (self.filters or input_shape[-1],)
        self.kernel = add("kernel", (*window, input_shape[-1], self.filters or 1), self.kernel_initializer)
        if self.scale:
            self.gamma = add("gamma", channels, self.gamma_initializer)
        self.beta = add("beta", channels, "zeros")
        self.moving_mean = add("moving_mean", channels, "zeros", trainable=False)
        self.moving_variance = add("moving_variance", channels, "ones", trainable=False)

    def call(self, x: Tensor, shortcut: Tensor | None = None, training: bool | None = None) -> Tensor:
        learns_statistics = training and self.trainable and not self.frozen_statistics
        kernel, bias = (self.kernel, None) if learns_statistics else self._folded()
        strides = _per_axis(self.strides, x.shape)
        asked = Convolution(x, ops.cast(kernel, self.compute_dtype), strides, self.padding == "symmetric")
        # Some CPUs get Conv3D's bfloat16 gradient wrong, so such training never emits that operation.
        avoid_3d = bool(training) and self.compute_dtype == "bfloat16"
        actual = asked.on_images(always=avoid_3d) if len(x.shape) == 5 else asked
        y = actual.run(depthwise=not self.filters)
        # Unlike `+`, ops.add emits the BiasAdd that fuses with a convolution.
        y = self._normalise(y) if bias is None else ops.add(y, ops.cast(bias, self.compute_dtype))
        if shortcut is not None:
            y = y + (shortcut if actual is asked else ops.reshape(shortcut, ops.shape(y)))
        y = self.activation(y)
        return y if actual is asked else ops.reshape(y, asked.output_shape())

    def _folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and the bias that include the moving statistics."""
        gain = ops.rsqrt(self.moving_variance + self.epsilon)
        if self.scale:
            gain = self.gamma * gain
        kernel = ops.multiply(self.kernel, gain if self.filters else ops.expand_dims(gain, -1))
        return kernel, self.beta - self.moving_mean * gain

    def _normalise(self, y: Tensor) -> Tensor:
        beta = ops.convert_to_tensor(self.beta)
        gamma = ops.convert_to_tensor(self.gamma) if self.scale else ops.ones_like(beta)
        y, mean, variance = batch_norm(y, gamma, beta, self.epsilon)
        for moving, seen in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving * self.momentum + seen * (1 - self.momentum))
        return y

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        strides = _per_axis(self.strides, input_shape)
        sizes = (size and -(-size // stride) for size, stride in zip(input_shape[1:-1], strides, strict=True))
        return (input_shape[0], *sizes, self.filters or input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "filters": self.filters,
            "kernel_size": self.kernel_size,
            "strides": self.strides,
            "padding": self.padding,
            "activation": keras.activations.serialize(self.activation),
            "scale": self.scale,
            "epsilon": self.epsilon,
            "momentum": self.momentum,
            "frozen_statistics": self.frozen_statistics,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "gamma_initializer": keras.initializers.serialize(self.gamma_initializer),
        }


def _per_axis(value: int | tuple[int, ...], input_shape: Shape) -> tuple[int, ...]:
    return (value,) * (len(input_shape) - 2) if isinstance(value, int) else value
