"""The temporal segment network, with optional non-local blocks."""

import dataclasses
from collections.abc import Sequence

import keras

from zoo import errors
from zoo.card import InputSpec
from zoo.layers import Consensus, FoldTime, MeanAndChange, MeanProbability, NonLocal, SoftRoot, UnfoldTime
from zoo.models.action_model import as_keras
from zoo.models.backbones import STAGES, image_features
from zoo.models.bands import bands
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_numbers
from zoo.models.recipe import STRONG_AUGMENT, Probe, Recipe, Stage
from zoo.models.streams import stream_specs

# The stage of each block, for each value of `non_local`.
_PLACEMENTS = {
    "0": (),
    "1": ("res4",),
    "2": ("res3", "res4"),
    "4": STAGES,
    "8": STAGES * 2,
    **{stage: (stage,) for stage in STAGES},
}
_PREFIXES = {"frames": "", "flow": "flow_"}
_POOLINGS = ("peak", "average", "motion")


@architecture("tsn")
def tsn(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    backbone: str = "resnet50",
    streams: str = "rgb",
    frames: int = 8,
    size: int = 224,
    consensus: str = "average",
    non_local: int | str | None = None,
    dropout: float = 0.5,
    pooling: str = "peak",
) -> Blueprint:
    """Temporal segment network: one image network scores a frame from each segment of a video.

    After Pan Chenting, "Application of Deep Learning in Video Action Recognition", which adds
    non-local blocks to the network of Wang et al., "Temporal Segment Networks" (2016).

        frames -> backbone [non-local blocks] -> pooling -> dropout -> classifier -> consensus -> logits

    With pretrained weights, plain `fit` trains the classifier, any blocks and a weighted consensus.
    To train the backbone too, set `trainable` on each layer; its batch-norm statistics stay frozen.
    With random weights, `fit` trains everything.

    Args:
        weights: "default" (ImageNet), the weights' name, the path of a timm safetensors file, or None.
        backbone: resnet18, resnet50, resnet101, mobilenetv3 or vgg16.
        streams: `rgb`, `flow` (a stack of five fields from each segment) or `both`, which takes a
            dict of `frames` and `flow`, and averages two networks' probabilities.
        frames: the number of segments.
        size: the side of each frame, in pixels.
        consensus: average, max or weighted.
        non_local: 1 block (in res4), 2 (res3 and res4), 4 (one in each of res2 to res5), 8 (two in
            each), or the stage for a single block. They go before a stage's last residual block.
            MobileNetV3's stages are those with the same resolutions as a ResNet's.
        dropout: the share of features that is dropped in training.
        pooling: `average` over space, as in the paper, or `peak`: the square root of the maximum.
            MobileNetV3 pools before its last pretrained layer, so it gets only the root. `motion`
            keeps rows and columns of the whole frame, and scores their mean and change over the clip.

    Example:
        model = zoo.build("tsn", classes=["squat", "lunge"], backbone="resnet18", non_local=1)
    """
    check_numbers(frames, size, dropout)
    placement = _PLACEMENTS.get(str(non_local or 0))
    if placement is None:
        raise errors.unknown("non_local", non_local, _PLACEMENTS)
    if pooling not in _POOLINGS:
        raise errors.unknown("pooling", pooling, _POOLINGS)
    inputs = stream_specs(streams, InputSpec(frames, (size, size), crop=None if pooling == "motion" else 1.0))
    # Made first, so that a bad name costs no download.
    merges = {name: Consensus(consensus, name=_PREFIXES[name] + "consensus") for name in inputs}

    def score(clips: keras.KerasTensor, prefix: str) -> keras.KerasTensor:
        def add_blocks(stage: str, x: keras.KerasTensor) -> keras.KerasTensor:
            for number in range(placement.count(stage)):
                x = NonLocal(frames, name=f"{prefix}non_local_{stage}_{number + 1}")(x)
            return x

        x = FoldTime(name=prefix + "fold_time")(clips)
        x = image_features(
            x,
            backbone,
            weights,
            insert=add_blocks,
            peak=pooling == "peak",
            grid=pooling == "motion",
            prefix=prefix,
        )
        if pooling == "peak":
            x = SoftRoot(name=prefix + "root")(x)
        if pooling == "motion":  # the whole clip becomes one segment
            x = UnfoldTime(frames, name=prefix + "steps")(bands(x, prefix, columns=True))
            x = MeanAndChange(name=prefix + "change")(x)
        x = UnfoldTime(1 if pooling == "motion" else frames, name=prefix + "features")(x)
        x = keras.layers.Dropout(dropout, name=prefix + "dropout")(x)
        small = keras.initializers.RandomNormal(stddev=0.01)
        return keras.layers.Dense(len(classes), kernel_initializer=small, name=prefix + "classifier")(x)

    clips = {name: keras.Input(spec.shape, dtype="uint8", name=name) for name, spec in inputs.items()}
    scores = [merges[name](score(clips[name], _PREFIXES[name])) for name in inputs]
    prefixes = [_PREFIXES[name] for name in inputs]
    taps = {prefix + "features": prefix + "features" for prefix in prefixes}
    if len(scores) > 1:
        taps |= {prefix + "logits": prefix + "consensus" for prefix in prefixes}
    logits = MeanProbability(name="fusion")(scores) if len(scores) > 1 else scores[0]
    return Blueprint(
        keras.Model(as_keras(clips), logits, name="tsn"),
        inputs,
        taps,
        _recipe(prefixes, weights is not None, consensus, bool(placement)),
    )


def _recipe(prefixes: list[str], pretrained: bool, consensus: str, has_blocks: bool) -> Recipe:
    def apart(stage: Stage) -> tuple[Stage, ...]:
        """Two streams train one after the other, or the one that learns faster would starve the other."""
        if len(prefixes) == 1:
            return (stage,)
        return tuple(
            dataclasses.replace(stage, name=p + stage.name, logits=p + "logits", main=True) for p in prefixes
        )

    if not pretrained:
        return Recipe(apart(Stage(augment=STRONG_AUGMENT)))
    probes = tuple(Probe(p + "features", p + "classifier", p + "head") for p in prefixes)
    stages: tuple[Probe | Stage, ...] = probes
    if has_blocks:
        stages += apart(
            Stage(name="blocks", epochs=10, batch_size=8, learning_rate=1e-4, augment=STRONG_AUGMENT)
        )
    elif consensus != "average":  # a probe solves for the average
        stages += (Stage(name="consensus", cached_taps=tuple(probe.tap for probe in probes)),)
    finetune = Stage(
        "finetune",
        unfreeze=True,
        epochs=10,
        batch_size=8,
        learning_rate=3e-4,
        clip_norm=1,
        augment=STRONG_AUGMENT,
    )
    return Recipe(stages, finetune=(*probes, *apart(finetune)))
