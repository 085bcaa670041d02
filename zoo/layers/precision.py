"""Which layers may compute in bfloat16.

On some CPUs, Conv3D's bfloat16 gradient is garbage for shapes that nobody has listed. So no training
graph holds that operation: `ConvNorm` avoids it, and any other layer with a 3D kernel runs in float32.
So does a 2D convolution that strides across a single column, which has a like fault.
"""

import contextlib
from collections.abc import Iterator, Sequence

import keras

from zoo.layers.conv_norm import ConvNorm


@contextlib.contextmanager
def safe_precision(layers: Sequence[keras.Layer], lowered: Sequence[keras.Layer]) -> Iterator[None]:
    """For a while, run `lowered` in bfloat16, and whatever is unsafe among `layers` in float32."""
    unsafe = [
        part
        for layer in layers
        if _has_3d_kernel(layer) or _is_narrow(layer)
        for part in layer._flatten_layers()
    ]
    policies = {part: "float32" for part in unsafe if part.compute_dtype == "bfloat16"}
    for layer in lowered:
        plain = not isinstance(layer, keras.layers.InputLayer | keras.Model)
        if plain and layer.dtype_policy.name == "float32" and layer not in unsafe:
            policies[layer] = "mixed_bfloat16"
    before = {layer: layer.dtype_policy for layer in policies}
    try:
        for layer, policy in policies.items():
            layer.dtype_policy = policy
        yield
    finally:
        for layer, policy in before.items():
            layer.dtype_policy = policy


def _has_3d_kernel(layer: keras.Layer) -> bool:
    """A nested `ConvNorm` counts, because its owner may not tell it that it is training."""
    return not isinstance(layer, ConvNorm) and any(len(weight.shape) == 5 for weight in layer.weights)


def _is_narrow(layer: keras.Layer) -> bool:
    strides = getattr(layer, "strides", 1)
    if not layer.weights or (strides if isinstance(strides, int) else strides[-1]) == 1:
        return False
    return any(len(x.shape) == 4 and x.shape[-2] == 1 for x in keras.tree.flatten(layer.input))
