"""MobileNetV3-Large (Howard et al., 2019) as timm builds it."""

from typing import NamedTuple

import keras
from keras import KerasTensor

from zoo.models.backbones.assembly import Assembly


class _Block(NamedTuple):
    name: str
    kernel_size: int
    stride: int
    expanded: int
    squeezed: int | None
    filters: int
    activation: str
    ends: str | None = None  # the stage of which it is the last block


_BLOCKS = (
    _Block("1.0", 3, 2, 64, None, 24, "relu"),
    _Block("1.1", 3, 1, 72, None, 24, "relu", ends="res2"),
    _Block("2.0", 5, 2, 72, 24, 40, "relu"),
    _Block("2.1", 5, 1, 120, 32, 40, "relu"),
    _Block("2.2", 5, 1, 120, 32, 40, "relu", ends="res3"),
    _Block("3.0", 3, 2, 240, None, 80, "hard_silu"),
    _Block("3.1", 3, 1, 200, None, 80, "hard_silu"),
    _Block("3.2", 3, 1, 184, None, 80, "hard_silu"),
    _Block("3.3", 3, 1, 184, None, 80, "hard_silu"),
    _Block("4.0", 3, 1, 480, 120, 112, "hard_silu"),
    _Block("4.1", 3, 1, 672, 168, 112, "hard_silu", ends="res4"),
    _Block("5.0", 5, 2, 672, 168, 160, "hard_silu"),
    _Block("5.1", 5, 1, 960, 240, 160, "hard_silu"),
    _Block("5.2", 5, 1, 960, 240, 160, "hard_silu", ends="res5"),
)


def mobilenetv3(net: Assembly, x: KerasTensor) -> KerasTensor:
    stem = net.conv_norm(x, "conv_stem", "bn1", 16, 3, 2, activation="hard_silu")
    x = net.conv_norm(stem, "blocks.0.0.conv_dw", "blocks.0.0.bn1", None, 3, activation="relu")
    x = net.conv_norm(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", 16, shortcut=stem)
    for block in _BLOCKS:
        x = _inverted_residual(net, net.insert(block.ends, x) if block.ends else x, block)
        if block.ends == "res4":
            net.grids.append(x)
    x = net.conv_norm(x, "blocks.6.0.conv", "blocks.6.0.bn1", 960, activation="hard_silu")
    return net.dense(net.global_pool(x), "conv_head", 1280, "hard_silu")


def _inverted_residual(net: Assembly, x: KerasTensor, block: _Block) -> KerasTensor:
    name, activation = f"blocks.{block.name}", block.activation
    shortcut = x if block.stride == 1 and x.shape[-1] == block.filters else None
    x = net.conv_norm(x, f"{name}.conv_pw", f"{name}.bn1", block.expanded, activation=activation)
    x = net.conv_norm(
        x, f"{name}.conv_dw", f"{name}.bn2", None, block.kernel_size, block.stride, activation=activation
    )
    if block.squeezed:
        x = _squeeze_and_excite(net, x, f"{name}.se", block.squeezed)
    return net.conv_norm(x, f"{name}.conv_pwl", f"{name}.bn3", block.filters, shortcut=shortcut)


def _squeeze_and_excite(net: Assembly, x: KerasTensor, name: str, squeezed: int) -> KerasTensor:
    channels = x.shape[-1]
    gate = net.dense(net.global_pool(x, f"{name}.pool"), f"{name}.conv_reduce", squeezed, "relu")
    gate = net.dense(gate, f"{name}.conv_expand", channels, "hard_sigmoid")
    gate = keras.layers.Reshape((1, 1, channels), name=net.name(f"{name}.gate"))(gate)
    return keras.layers.Multiply(name=net.name(name))([x, gate])
