"""MAR-Net, the multi-view contrastive network."""

from collections.abc import Sequence

import keras
from keras import KerasTensor

from zoo import errors
from zoo.card import InputSpec
from zoo.layers import FoldTime, MeanAndChange, UnfoldTime
from zoo.models.backbones import image_features
from zoo.models.bands import bands
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_counts, check_numbers
from zoo.models.recipe import LOSSES, Contrast, Recipe, Stage
from zoo.video.views import Augment

_POOLINGS = ("rows", "average")
_AUGMENT = Augment(min_scale=0.8, aspect=1.2, colour=0.3)


@architecture("marnet")
def marnet(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    backbone: str = "vgg16",
    frames: int = 16,
    size: int = 128,
    units: int = 256,
    dropout: float = 0.5,
    pooling: str = "rows",
    scaling: str = "weights",
    trend: bool = True,
    view_loss: float = 1.0,
    class_loss: float = 0.5,
    margin: float = 1.0,
    pair_by_label: bool = True,
) -> Blueprint:
    """MAR-Net: learns from several cameras at once, and then needs only one.

    After Zhang Runxiu, Xu Zhiwei and Yun Jing, on multi-view action recognition with edge devices (2023).

        each frame -> backbone -> MLP -> h -> predictor -> z -> mean and change over time -> classifier

    `zoo.train` first draws each view's z towards the other views' h, and then trains on the labels.
    Plain `fit` runs only that second stage, on all but a pretrained backbone.

    Args:
        weights, backbone: as for `tsn`.
        size: the side that each whole frame is resized to.
        units: the width of h, z and the hidden layers.
        pooling: `rows` keeps four bands of the backbone's map at 1/16 size, from head to feet. `average`
            pools its last map.
        scaling: `weights` or `minmax`, as for `resnet-lstm`.
        trend: the classifier gets z's trend and deviation over the clip, beside its mean.
        view_loss, class_loss: the weights of the first stage's losses. With both 0, it is skipped.
        margin: how far the class loss pushes other classes.
        pair_by_label: if false, the first stage uses no labels, and each recording is its own class.

    Example:
        model = zoo.build("marnet", classes=["sit", "stand"], backbone="resnet18")
    """
    check_numbers(frames, size, dropout)
    check_counts(units=units)
    errors.require_flags(trend=trend)
    if pooling not in _POOLINGS:
        raise errors.unknown("pooling", pooling, _POOLINGS)
    contrast = Contrast(view_loss, class_loss, margin, pair_by_label)

    clips = keras.Input((frames, size, size, 3), dtype="uint8", name="frames")
    images = FoldTime(name="fold_time")(clips)
    x = image_features(images, backbone, weights, scaling=scaling, grid=pooling == "rows")
    if pooling == "rows":
        x = bands(x)
    x = UnfoldTime(frames, name="features")(x)
    h = _norm(_mlp(x, units, "encoder"), "h")
    z = _mlp(h, units, "predictor")
    over_time = MeanAndChange if trend else keras.layers.GlobalAveragePooling1D
    x = keras.layers.Dropout(dropout, name="dropout")(over_time(name="summary")(z))
    return Blueprint(
        keras.Model(clips, keras.layers.Dense(len(classes), name="classifier")(x), name="marnet"),
        InputSpec(frames, (size, size), crop=None),
        taps={"features": "features", "h": "h", "z": "predictor", "summary": "summary"},
        recipe=Recipe(
            _stages(contrast, cached=weights is not None),
            finetune=_stages(contrast, cached=False, unfreeze=True, learning_rate=3e-4),
            contrast=contrast,
        ),
    )


def _mlp(x: KerasTensor, units: int, name: str) -> KerasTensor:
    x = _norm(keras.layers.Dense(units, use_bias=False, name=f"{name}_hidden")(x), f"{name}_norm")
    return keras.layers.Dense(units, name=name)(keras.layers.ReLU(name=f"{name}_relu")(x))


def _norm(x: KerasTensor, name: str) -> KerasTensor:
    return keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=name)(x)


def _stages(
    contrast: Contrast, cached: bool, unfreeze: bool = False, learning_rate: float = 1e-3
) -> tuple[Stage, ...]:
    def stage(name: str, objective: str, losses: tuple[str, ...], epochs: int, batch_size: int) -> Stage:
        return Stage(
            name,
            objective=objective,
            losses=losses,
            main=True,
            unfreeze=unfreeze,
            cached_taps=("features",) * cached,
            epochs=epochs,
            least_steps=8 * cached,
            batch_size=batch_size,
            learning_rate=learning_rate,
            patience=0,
            tie=0.02,
            augment=_AUGMENT,
        )

    labels = stage("labels", "clips", LOSSES, 25, 16)
    if not (contrast.view_loss or contrast.class_loss):
        return (labels,)
    return stage("views", "views", ("views",), 15, 8), labels
