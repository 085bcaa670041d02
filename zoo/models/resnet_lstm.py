"""ResNet-LSTM, with and without attention."""

import dataclasses
from collections.abc import Callable, Sequence

import keras
from keras import KerasTensor, ops

from zoo import errors
from zoo.card import InputSpec
from zoo.layers import Departures, FoldTime, Recurrent, SoftRoot, StepAttention, UnfoldTime
from zoo.models.backbones import image_features
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_counts, check_numbers, check_positive
from zoo.models.recipe import Probe, Recipe, Stage
from zoo.video.views import Augment

_READS = ("auto", "logits", "features")
_FEATURE_DROPOUT = 0.7  # there are thousands of them
_AUGMENT = Augment(min_scale=0.7, aspect=1.33, colour=0.4)
_DOC = """{summary}

    After Zhang Chuanlei, Wu Dashuo, Xiang Qihuai, Chen Jia and Liu Lixin, on office behaviour in video.

        stage 1: each frame -> backbone -> logits
        stage 2: those -> dense -> LSTM -> LSTM -> {pool} -> classifier, added to stage 1's logits

    `zoo.train` runs the stages in turn. Plain `fit` trains both at once, but for a pretrained backbone.
    Either way, no gradient passes back through the LSTMs to the first stage.

    Args:
        weights, backbone: as for `tsn`.
        interval: the seconds between frames. None spreads them over the whole video.
        reads: what stage 2 reads: the frames' `logits`, or their pooled `features`. With `auto`,
            `zoo.train` tries both and keeps the better on validation, and plain `fit` has the logits.
        residual: stage 2 corrects stage 1's logits, pooled as the states are. If false, it replaces them.
        units: the size of each LSTM.
        scaling: `weights` scales pixels as the backbone's weights expect, and `minmax` to [0, 1] by each
            frame's own range.

    Example:
        model = zoo.build("{name}", classes=["typing", "phoning"])
    """


def _builder(name: str, summary: str, attends: bool) -> Callable[..., Blueprint]:
    def resnet_lstm(
        classes: Sequence[str],
        weights: str | None = "default",
        *,
        backbone: str = "resnet50",
        frames: int = 16,
        size: int = 224,
        interval: float | None = None,
        reads: str = "auto",
        residual: bool = True,
        units: int = 128,
        dropout: float = 0.2,
        scaling: str = "weights",
    ) -> Blueprint:
        check_numbers(frames, size, dropout)
        check_counts(units=units)
        errors.require_flags(residual=residual)
        if reads not in _READS:
            raise errors.unknown("reads", reads, _READS)
        if interval is not None:
            check_positive("interval", interval)
        read = "features" if reads == "features" else "frame_logits"

        clips = keras.Input((frames, size, size, 3), dtype="uint8", name="frames")
        x = image_features(FoldTime(name="fold_time")(clips), backbone, weights, peak=True, scaling=scaling)
        taps = {"features": UnfoldTime(frames, name="features")(SoftRoot(name="root")(x))}
        small = keras.initializers.RandomNormal(stddev=0.01)
        classify = keras.layers.Dense(len(classes), kernel_initializer=small, name="frame_classifier")
        taps["frame_logits"] = classify(taps["features"])
        first = keras.layers.GlobalAveragePooling1D(name="first_stage")(taps["frame_logits"])
        steps, thinning = ops.stop_gradient(taps[read]), dropout
        if read == "features" and residual:
            steps, thinning = Departures(name="departures")(steps), _FEATURE_DROPOUT
        states = _lstms(steps, units, thinning, dropout)
        if attends:
            shares = StepAttention(units, name="attention")(states)
            pooled = keras.layers.Dot(1, name="pool")([shares, states])
            frames_say = keras.layers.Dot(1, name="attended_frames")([shares, taps["frame_logits"]])
        else:
            pooled, frames_say = keras.layers.GlobalAveragePooling1D(name="pool")(states), first
        start = "zeros" if residual else "glorot_uniform"
        logits = keras.layers.Dense(len(classes), kernel_initializer=start, name="classifier")(pooled)
        # Stage 1's own mean is kept in the network, where it adds nothing, so that it can be scored.
        terms = [logits, 0 * ops.stop_gradient(first), *[frames_say] * residual]
        logits = keras.layers.Add(name="both_stages")(terms)

        layers = {"features": "features", "frame_logits": "frame_classifier"}
        extras = {"first_stage": "first_stage"}
        recipe = _recipe(weights is not None, tuple(dict.fromkeys([read, "frame_logits"])))
        return Blueprint(
            keras.Model(clips, logits, name=name.replace("-", "_")),
            InputSpec(frames, (size, size), interval),
            layers,
            dataclasses.replace(recipe, alternatives=({"reads": "features"},) if reads == "auto" else ()),
            options={"reads": "logits" if reads == "auto" else reads},
            extras=extras | ({"attention": "attention"} if attends else {}),
        )

    pool = "attention" if attends else "mean"
    resnet_lstm.__doc__ = _DOC.format(name=name, summary=summary, pool=pool)
    return architecture(name)(resnet_lstm)


def _lstms(steps: KerasTensor, units: int, input_dropout: float, dropout: float) -> KerasTensor:
    x = keras.layers.BatchNormalization(momentum=0.9, name="sequence_norm")(steps)
    x = keras.layers.Dense(units, "relu", name="widen")(
        keras.layers.Dropout(input_dropout, name="dropout_0")(x)
    )
    for number in (1, 2):
        x, _ = Recurrent(units, name=f"lstm_{number}")(x)
        x = keras.layers.Dropout(dropout, name=f"dropout_{number}")(x)
    return x


def _recipe(pretrained: bool, cached: tuple[str, ...]) -> Recipe:
    """Stage 2 must not see the logits of clips that stage 1 learnt, which are nearly perfect.

    A probe can give out-of-fold logits. Descent would take too long for that, so it splits the clips.
    """
    probe = Probe("features", "frame_classifier", "frames")
    second = Stage(
        "sequence",
        cached_taps=cached,
        epochs=12,
        least_steps=24,
        learning_rate=3e-4,
        patience=0,
        by_loss=True,
    )
    descent = Stage("finetune", logits="frame_logits", main=True, part=0, batch_size=4, augment=_AUGMENT)
    rest = dataclasses.replace(second, part=1)
    if not pretrained:
        return Recipe((dataclasses.replace(descent, name="frames"), rest), finetune=(descent, rest))
    descent = dataclasses.replace(descent, unfreeze=True, epochs=5, learning_rate=3e-4, clip_norm=1)
    return Recipe((probe, second), finetune=(dataclasses.replace(probe, part=0), descent, rest))


_builder(
    "resnet-lstm-attention",
    "ResNet-LSTM-Attention: scores each frame, reads the scores in order, and says which frames decided.",
    attends=True,
)
_builder("resnet-lstm", "ResNet-LSTM: scores each frame, and reads the scores in order.", attends=False)
