"""The two-stream LSTM for online action detection."""

from collections.abc import Mapping, Sequence

import keras
from keras import KerasTensor, ops

from zoo.card import CHUNK_SECONDS, STATE, InputSpec
from zoo.errors import ZooError
from zoo.layers import FlowPicture, FoldTime, Recurrent, SoftRoot, Standardise, UnfoldTime
from zoo.models.action_model import as_keras
from zoo.models.backbones import image_features
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_counts, check_dropout
from zoo.models.recipe import Detection, Recipe, Stage
from zoo.models.streams import stream_names, stream_specs


@architecture("2s-lstm", timed=True)
def two_stream_lstm(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    streams: str = "both",
    backbone: str = "mobilenetv3",
    size: int = 224,
    flow_size: int = 128,
    units: int = 512,
    dropout: float = 0.5,
    features: Mapping[str, int] | None = None,
    window: int = 32,
    stability: float = 1.0,
    similarity: float = 1.0,
    compare_steps: bool = False,
    last_step: bool = False,
    apart: bool = True,
    mixup: bool = True,
) -> Blueprint:
    """Two-stream LSTM: says what is happening in each quarter second, from what came before.

    After Zhu Jiatong, Qing Laiyun and Huang Qingming, "Two stream LSTM based on self-supervised
    learning for online action detection" (2022).

        a chunk's middle frame -> backbone -> LSTM -+
                                                    +-> linear classifier -> logits of each chunk
        a picture of its flow  -> backbone -> LSTM -+

    It takes a dict of `frames` and `flow`, with one step for each chunk, or of their features. Plain
    `fit` on `zoo.dataset` trains the LSTMs and the classifier with all the losses, on cached features.

    Args:
        weights: the backbones', as for `tsn`. They stay frozen, so they cannot be random in training.
        streams: `both`, `rgb` or `flow`.
        backbone: as for `tsn`.
        size, flow_size: the side that each whole frame, and its flow, is resized to.
        units: the size of each LSTM.
        dropout: the share of the LSTMs' inputs and outputs that is dropped in training.
        features: for ready-made features and no backbones, their sizes: {"rgb": 2048, "flow": 1024}.
        window and the rest: how it learns, as `zoo.Detection` describes.

    Example:
        model = zoo.build("2s-lstm", classes=["open", "close"])
    """
    check_counts(size=size, flow_size=flow_size, units=units)
    check_dropout(dropout)
    detection = Detection(window, stability, similarity, compare_steps, last_step, apart, mixup)
    inputs: dict[str, InputSpec] = {}
    if features:
        given = taps = _feature_inputs(features, streams)
    else:
        inputs = stream_specs(streams, InputSpec(1, (size, size), CHUNK_SECONDS, crop=None), flow_size)
        given = {key: keras.Input((None, *s.shape[1:]), dtype="uint8", name=key) for key, s in inputs.items()}
        taps = {
            f"{stream}_features": _extract(clips, stream, backbone, weights)
            for stream, clips in zip(stream_names(streams), given.values(), strict=True)
        }
    head = _Head([tap.removesuffix("_features") for tap in taps], len(classes), units, dropout)
    network = keras.Model(as_keras(given), head(taps)["logits"], name="two_stream_lstm")
    fed = {tap: keras.Input(x.shape[1:], name=tap) for tap, x in taps.items()}
    fed[STATE] = keras.Input((2 * units * len(taps),), name=STATE)
    stage = Stage(
        objective="chunks",
        losses=("labels",),
        cached_taps=tuple(taps),
        epochs=20,
        least_steps=4,
        learning_rate=3e-3,
        clip_norm=1,
        patience=0,
        tie=0.005,
    )
    return Blueprint(
        network,
        inputs,
        {tap: tap for tap in taps},
        Recipe((stage,), detection=detection),
        step=keras.Model(fed, head(fed)),
    )


def _feature_inputs(features: Mapping[str, int], streams: str) -> dict[str, KerasTensor]:
    chosen = [
        stream for stream in stream_names(streams) if isinstance(features, Mapping) and stream in features
    ]
    if not chosen or features.keys() - set(stream_names("both")):
        raise ZooError(
            f"features is {features!r} and streams is {streams!r}. Give the sizes of `rgb` and `flow`, "
            "and choose streams that are there."
        )
    check_counts(**features)
    return {f"{s}_features": keras.Input((None, features[s]), name=f"{s}_features") for s in chosen}


def _extract(clips: KerasTensor, stream: str, backbone: str, weights: str | None) -> KerasTensor:
    images = FoldTime(name=f"{stream}_fold_time")(clips)
    if stream == "flow":
        images = FlowPicture(name="flow_picture")(images)
    pooled = image_features(images, backbone, weights, peak=True, prefix=f"{stream}_")
    return UnfoldTime(name=f"{stream}_features")(SoftRoot(name=f"{stream}_root")(pooled), clips)


class _Head:
    """The layers after the features, which the whole network and the step share.

    A linear classifier on the streams' joined states is a sum of one on each, and is written so.
    """

    def __init__(self, streams: Sequence[str], classes: int, units: int, dropout: float) -> None:
        self._layers = {
            stream: (
                Standardise(name=f"{stream}_standardise"),
                keras.layers.Dropout(dropout, name=f"{stream}_input_dropout"),
                Recurrent(units, name=f"{stream}_lstm"),
                keras.layers.Dropout(dropout, name=f"{stream}_dropout"),
                keras.layers.Dense(classes, name=f"{stream}_classifier"),
            )
            for stream in streams
        }

    def __call__(self, given: Mapping[str, KerasTensor]) -> dict[str, KerasTensor]:
        count = len(self._layers)
        starts = ops.split(given[STATE], count, -1) if STATE in given else [None] * count
        outputs: dict[str, KerasTensor] = {}
        ends = []
        for (stream, layers), start in zip(self._layers.items(), starts, strict=True):
            standardise, thin_inputs, lstm, thin_states, classify = layers
            states, end = lstm(thin_inputs(standardise(given[f"{stream}_features"])), state=start)
            outputs |= {f"{stream}_states": states, f"{stream}_logits": classify(thin_states(states))}
            ends.append(end)
        first, *others = (outputs[f"{stream}_logits"] for stream in self._layers)
        return {**outputs, "logits": sum(others, first), STATE: ops.concatenate(ends, -1)}
