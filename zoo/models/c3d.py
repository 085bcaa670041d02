"""C3D: eight 3×3×3 convolutions and two dense layers, with no normalisation."""

import math
from collections.abc import Sequence

import keras

from zoo.card import InputSpec
from zoo.layers import ClipPool, NormalizePixels
from zoo.layers.clip_conv import ClipConv
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_numbers, check_positive
from zoo.models.recipe import Recipe, Stage
from zoo.video.views import Augment

_BLOCKS = ((64,), (128,), (256, 256), (512, 512), (512, 512))
_UNITS = 4096
_TAPS = {"middle": "pool3", "late": "pool4", "last": "conv5b", "features": "fc7"}
_AUGMENT = Augment(min_scale=0.6, aspect=1.33, colour=0.4)


@architecture("c3d")
def c3d(
    classes: Sequence[str], *, frames: int = 16, size: int = 112, dropout: float = 0.5, width: float = 1.0
) -> Blueprint:
    """C3D: a plain 3D convolutional network, the baseline of the office behaviour paper.

    After Tran et al., "Learning Spatiotemporal Features with 3D Convolutional Networks" (2015).

        frames -> 5 × (one or two 3×3×3 convolutions -> max pool) -> 2 × (dense -> dropout) -> logits

    It sees what a crop of 112 holds of a frame of 171×128. The initialisation, the recipe and taking a
    frame from each segment of the video are ours. It has no pretrained weights, so `fit` trains everything.

    Args:
        frames: the number of segments.
        size: the side of each frame, in pixels.
        dropout: the share of each dense layer's units that is dropped in training.
        width: multiplies all channels and dense units. 0.25 is small enough to train on a CPU.

    Example:
        model = zoo.build("c3d", classes=["working", "phoning"], width=0.25)
    """
    check_numbers(frames, size, dropout)
    check_positive("width", width)

    clips = keras.Input((frames, size, size, 3), dtype="uint8", name="frames")
    x = NormalizePixels((0.5,) * 3, (0.5,) * 3, name="pixels")(clips)
    for number, block in enumerate(_BLOCKS, start=1):
        for letter, filters in zip("ab", block, strict=False):
            x = ClipConv(math.ceil(filters * width), name=f"conv{number}{letter}")(x)
        window = (1 if number == 1 else 2, 2, 2)
        x = ClipPool("max", window, window, name=f"pool{number}")(x)
    x = keras.layers.Flatten("channels_last", name="flatten")(x)
    for name in ("fc6", "fc7"):
        x = keras.layers.Dense(math.ceil(_UNITS * width), "relu", kernel_initializer="he_normal", name=name)(
            x
        )
        x = keras.layers.Dropout(dropout, name=f"{name}_dropout")(x)
    # Large first logits would be undone by silencing the ReLUs, and no norm would revive them.
    small = keras.initializers.RandomNormal(stddev=0.1 / math.sqrt(x.shape[-1]))
    logits = keras.layers.Dense(len(classes), kernel_initializer=small, name="classifier")(x)
    return Blueprint(
        keras.Model(clips, logits, name="c3d"),
        InputSpec(frames, (size, size), crop=112 / 128),
        taps=dict(_TAPS),
        recipe=_recipe(width),
    )


def _recipe(width: float) -> Recipe:
    # Adam moves each weight by about the rate, so a unit with more inputs needs a lower one.
    rate = min(1e-4 / width, 1e-3)
    return Recipe((Stage(epochs=60, learning_rate=rate, clip_norm=5, patience=0, augment=_AUGMENT),))
