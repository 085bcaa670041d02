"""One record: a `tf.train.SequenceExample` with a run of a video's frames, or of its chunks' features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from zoo.converters import Span

IMAGE = "image/encoded"
FLOW = "flow/encoded"
TIMESTAMP = "image/timestamp"
AMBIGUOUS = -1
# A TFRecord frames each record with its length and two checksums.
FRAMING_BYTES = 16


class Run(NamedTuple):
    """What one record holds: each step's microsecond, and under each key its JPEG or its features.

    `thumbnails` are not stored, but make the clip's signature.
    """

    times: list[int]
    values: dict[str, list[bytes]] | dict[str, np.ndarray]
    thumbnails: Sequence[np.ndarray] = ()


def feature_key(stream: str) -> str:
    return f"{stream}/feature/floats"


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def label_context(label: str, classes: Sequence[str]) -> dict[str, list]:
    return {"clip/label/index": [classes.index(label)], "clip/label/text": [label]}


def view_context(recording: str | None, view: str | None) -> dict[str, list]:
    return {"clip/recording": [recording], "clip/view": [view]} if recording and view else {}


def span_context(spans: Sequence[Span], classes: Sequence[str]) -> dict[str, list]:
    return {
        "segment/start/timestamp": [microseconds(span.start) for span in spans],
        "segment/end/timestamp": [microseconds(span.end) for span in spans],
        "segment/label/index": [classes.index(span.label) if span.label else AMBIGUOUS for span in spans],
        "segment/label/text": [span.label or "" for span in spans],
    }


def fill(features: tf.train.Features, lists: dict[str, list]) -> None:
    """Add each list of texts or of whole numbers, unless it is empty."""
    for key, values in lists.items():
        if values and isinstance(values[0], str):
            features.feature[key].bytes_list.value.extend(v.encode(errors="replace") for v in values)
        elif values:
            features.feature[key].int64_list.value.extend(values)


def encode(run: Run, labels: dict[str, list], *, name: str, part: int, size: Sequence[int]) -> bytes:
    context = {**labels, "clip/media_id": [name], "clip/part": [part]}
    if IMAGE in run.values:
        context |= {"image/height": [size[0]], "image/width": [size[1]], "image/format": ["JPEG"]}
    example = tf.train.SequenceExample()
    fill(example.context, context)
    lists = example.feature_lists.feature_list
    for time in run.times:
        lists[TIMESTAMP].feature.add().int64_list.value.append(time)
    for key, steps in run.values.items():
        for value in steps:
            if isinstance(value, bytes):
                lists[key].feature.add().bytes_list.value.append(value)
            else:
                lists[key].feature.add().float_list.value.extend(value.tolist())
    return example.SerializeToString(deterministic=True)


def jpegs_at(record: tf.Tensor, key: str, times: tf.Tensor) -> tf.Tensor:
    """The JPEG that shows at each of `times`, in microseconds."""
    _, lists = tf.io.parse_single_sequence_example(
        record,
        sequence_features={
            key: tf.io.FixedLenSequenceFeature([], tf.string),
            TIMESTAMP: tf.io.FixedLenSequenceFeature([], tf.int64),
        },
    )
    return tf.gather(lists[key], tf.maximum(tf.searchsorted(lists[TIMESTAMP], times, "right") - 1, 0))


def features_in(record: tf.Tensor, sizes: dict[str, int]) -> dict[str, tf.Tensor]:
    """Each stream's (chunks, size) features."""
    wanted = {feature_key(name): tf.io.FixedLenSequenceFeature([n], tf.float32) for name, n in sizes.items()}
    _, lists = tf.io.parse_single_sequence_example(record, sequence_features=wanted)
    return {name: lists[feature_key(name)] for name in sizes}
