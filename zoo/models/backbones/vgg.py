"""VGG16 (Simonyan and Zisserman, 2015) as timm builds it."""

import itertools

import keras
from keras import KerasTensor

from zoo.errors import ZooError
from zoo.models.backbones.assembly import Assembly

# Each block's convolutions, their filters, and the ResNet stage that has its resolution.
_BLOCKS = ((2, 64, None), (2, 128, None), (3, 256, "res2"), (3, 512, "res3"), (3, 512, "res4"))
_GRID = 7


def vgg16(net: Assembly, x: KerasTensor) -> KerasTensor:
    numbers = itertools.count()
    for depth, filters, stage in _BLOCKS:
        for index in range(depth):
            if stage and index == depth - 1:
                x = net.insert(stage, x)
            x = net.conv(x, f"features.{next(numbers)}", filters, 3, "same")
            next(numbers)  # timm counts the ReLU too
        if stage == "res4":
            net.grids.append(x)
        padding = "same" if 1 in x.shape[1:3] else "valid"  # or a small image would vanish
        name = net.name(f"features.{next(numbers)}")
        x = keras.layers.MaxPooling2D(2, 2, padding, "channels_last", name=name)(x)
    x = net.insert("res5", x)
    return _pre_logits(net, x) if net.classify else net.last_pool(x)


def _pre_logits(net: Assembly, grid: KerasTensor) -> KerasTensor:
    """The two dense layers, as convolutions. They hold nine tenths of the weights."""
    if any(side and side < _GRID for side in grid.shape[1:3]):
        raise ZooError("The ImageNet classifier of vgg16 needs images of 224×224 or more. Enlarge them.")
    x = net.conv(grid, "pre_logits.fc1", 4096, _GRID, "valid")
    return net.global_pool(net.conv(x, "pre_logits.fc2", 4096, 1, "valid"))
