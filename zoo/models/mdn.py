"""The modified DenseNet: a 3D DenseNet whose dense layers are split into space and time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras

from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.layers import ClipPool, ConvNorm, NormalizePixels
from zoo.layers.motion import CELL, MotionCells
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_numbers, check_positive
from zoo.models.recipe import Recipe, Stage
from zoo.video.views import Augment

_AUGMENT = Augment(min_scale=0.55, aspect=1.33, colour=0.4)
_RECIPE = Recipe((Stage(epochs=60, batch_size=16, learning_rate=1e-2, patience=0, augment=_AUGMENT),))
_TAPS = ("middle", "late", "last")
_POOLS = ((1, 2, 2), (2, 2, 2), None)


class _Block(NamedTuple):
    """Each layer adds `growth` channels, with `inner` between its two convolutions."""

    layers: int
    inner: int
    growth: int
    transition: int


class _Design(NamedTuple):
    """`pool_first` runs each transition's convolution after its pool, on fewer cells."""

    name: str
    stem: Callable[[keras.KerasTensor, float], keras.KerasTensor]
    blocks: tuple[_Block, ...]
    pool_first: bool


@architecture("mdn")
def mdn(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    width: float = 1.0,
    frames: int = 25,
    size: int = 112,
    interval: float | None = 0.08,
    dropout: float = 0.2,
) -> Blueprint:
    """Modified DenseNet: a (2+1)D student that a pretrained video network can teach.

    After Zhang Peng, Wang Li, Mei Xue and Yuan Shenqiang's paper on action recognition by soft
    transfer and progressive learning.

        frames -> 7×7×7 stem -> pool -> 3 × (dense block -> transition) -> mean -> dropout -> logits
        dense layer: x -> concatenate(x, 3×1×1(1×3×3(x)))

    The stem's window and stride, the (2+1)D layers and the cost are the paper's. The channels, the four
    layers in each block, the pools, the interval and the dropout are ours. It takes clips of any length.
    With a teacher, plain `fit` runs all the losses together.

    Args:
        weights: "default" and None both mean random (Xavier) weights.
        width: multiplies every layer's channels, which are then rounded to a multiple of 16.
        frames: the length of the clips that are cut from a video.
        size: the side of each frame, in pixels.
        interval: the seconds between frames. None spreads them over the whole video.
        dropout: the share of features that is dropped in training.

    Example:
        model = zoo.build("mdn", teacher="i3d", classes=["squat", "lunge"])
    """
    blocks = tuple(_Block(4, 128, 64, transition) for transition in (480, 768, 1024))
    design = _Design("mdn", _paper_stem, blocks, pool_first=False)
    return _blueprint(design, len(classes), weights, width, frames, size, interval, dropout)


@architecture("mdn-small")
def mdn_small(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    width: float = 1.0,
    frames: int = 16,
    size: int = 112,
    interval: float | None = 0.1,
    dropout: float = 0.2,
) -> Blueprint:
    """A modified DenseNet that is small enough to train on a CPU.

    Our reduction of `mdn` (Zhang Peng et al.), with the same options and taps. Fine grids cost the most
    time, so the stem reads 4×4 cells, the first block is thin, and transitions pool before they
    convolve. The cells hold motion and grey levels, so it does not see colour. With a teacher, plain
    `fit` runs all the losses together.

    Example:
        model = zoo.build("mdn-small", teacher="i3d", classes=["squat", "lunge"])
    """
    blocks = (_Block(1, 32, 32, 64), _Block(3, 48, 32, 192), _Block(4, 64, 48, 512))
    design = _Design("mdn_small", _motion_stem, blocks, pool_first=True)
    return _blueprint(design, len(classes), weights, width, frames, size, interval, dropout)


def _blueprint(
    design: _Design,
    classes: int,
    weights: str | None,
    width: float,
    frames: int,
    size: int,
    interval: float | None,
    dropout: float,
) -> Blueprint:
    if weights not in ("default", None):
        raise ZooError(
            f"There are no MDN weights {weights!r}: a student starts from random ones. "
            "Leave them out, or name a registered version."
        )
    check_numbers(frames, size, dropout)
    check_positive("width", width)
    if interval is not None:
        check_positive("interval", interval)

    clips = keras.Input((None, size, size, 3), dtype="uint8", name="frames")
    x = design.stem(clips, width)
    taps = {}
    for number, (block, window, tap) in enumerate(zip(design.blocks, _POOLS, _TAPS, strict=True), start=1):
        x = _dense_block(x, block, width, f"block{number}")
        transition = [_unit(block.transition * width, 1, f"transition{number}")]
        if window:
            pool = ClipPool("average", window, window, name=f"pool{number}")
            transition.insert(0 if design.pool_first else 1, pool)
        for layer in transition:
            x = layer(x)
        taps[tap] = transition[-1].name
    x = keras.layers.GlobalAveragePooling3D(name="features")(x)
    x = keras.layers.Dropout(dropout, name="dropout")(x)
    return Blueprint(
        keras.Model(clips, keras.layers.Dense(classes, name="classifier")(x), name=design.name),
        spec=InputSpec(frames, (size, size), interval, crop=0.85),
        taps={**taps, "features": "features"},
        recipe=_RECIPE,
    )


def _paper_stem(clips: keras.KerasTensor, width: float) -> keras.KerasTensor:
    x = NormalizePixels((0.5,) * 3, (0.5,) * 3, name="pixels")(clips)
    x = _unit(64 * width, 7, "stem", strides=2)(x)
    return ClipPool("max", (1, 3, 3), (1, 2, 2), name="stem_pool")(x)


def _motion_stem(clips: keras.KerasTensor, width: float) -> keras.KerasTensor:
    if clips.shape[2] % CELL:
        raise ZooError(f"size is {clips.shape[2]}, but mdn-small needs a multiple of {CELL}.")
    return _unit(32 * width, (2, 1, 1), "stem", (2, 1, 1))(MotionCells(name="motion")(clips))


def _dense_block(x: keras.KerasTensor, block: _Block, width: float, name: str) -> keras.KerasTensor:
    for number in range(1, block.layers + 1):
        new = _unit(block.inner * width, (1, 3, 3), f"{name}_{number}_space")(x)
        new = _unit(block.growth * width, (3, 1, 1), f"{name}_{number}_time")(new)
        x = keras.layers.Concatenate(name=f"{name}_{number}")([x, new])
    return x


def _unit(
    channels: float, window: int | tuple[int, ...], name: str, strides: int | tuple[int, ...] = 1
) -> ConvNorm:
    filters = 16 * max(1, round(channels / 16))  # what a CPU's vector registers hold
    return ConvNorm(
        filters, window, strides, activation="relu", kernel_initializer="glorot_uniform", name=name
    )
