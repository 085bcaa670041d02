"""ResNet (He et al., 2016) as timm builds it, with the stride in each block's 3×3 convolution."""

from collections.abc import Sequence

import keras
from keras import KerasTensor

from zoo.models.backbones.assembly import STAGES, Assembly


def resnet(net: Assembly, x: KerasTensor, *, depths: Sequence[int], bottleneck: bool) -> KerasTensor:
    x = net.conv_norm(x, "conv1", "bn1", 64, 7, 2, activation="relu")
    # After a ReLU, zeros never win the maximum, so they serve as PyTorch's symmetric padding.
    x = keras.layers.ZeroPadding2D(1, "channels_last", name=net.name("maxpool_pad"))(x)
    x = keras.layers.MaxPooling2D(3, 2, data_format="channels_last", name=net.name("maxpool"))(x)
    for level, (stage, depth) in enumerate(zip(STAGES, depths, strict=True)):
        for index in range(depth):
            if index == depth - 1:
                x = net.insert(stage, x)
            stride = 2 if level > 0 and index == 0 else 1
            x = _block(net, x, f"layer{level + 1}.{index}", 64 * 2**level, stride, bottleneck)
        if stage == "res4":
            net.grids.append(x)
    return net.last_pool(x)


def _block(
    net: Assembly, x: KerasTensor, name: str, width: int, stride: int, bottleneck: bool
) -> KerasTensor:
    # Each convolution's filters, kernel size and stride.
    if bottleneck:
        convolutions = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
    else:
        convolutions = [(width, 3, stride), (width, 3, 1)]
    filters = convolutions[-1][0]
    shortcut = x
    if stride > 1 or x.shape[-1] != filters:
        shortcut = net.conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", filters, 1, stride)
    for number, convolution in enumerate(convolutions, start=1):
        x = net.conv_norm(
            x,
            f"{name}.conv{number}",
            f"{name}.bn{number}",
            *convolution,
            activation="relu",
            shortcut=shortcut if number == len(convolutions) else None,
        )
    return x
