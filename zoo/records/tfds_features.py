"""Our records as TFDS features. TFDS imports this module by the name in `dataset_info.json`."""

import os
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from zoo.records import schema
from zoo.records.pipeline import record_at
from zoo.records.tfds_metadata import OFFSETS, SHARD

kinds = tfds.features
_MOST_STEPS = 1 << 30


class Clips(tfds.features.FeaturesDict):
    """Ordinary features, of which those with a value for each frame are fetched from the shards."""

    def __init__(self, **layout: Any) -> None:
        self._layout, self._folder = layout, ""
        # Each fetched feature's key in a record, and what one step of it holds.
        self._steps = {"timestamps": (schema.TIMESTAMP, tf.io.FixedLenSequenceFeature([], tf.int64))}
        features = {"name": kinds.Text(), "timestamps": kinds.Sequence(np.int64)}
        for stream, size in layout["streams"].items():
            self._steps[stream] = (
                schema.feature_key(stream),
                tf.io.FixedLenSequenceFeature([size], tf.float32),
            )
            features[stream] = kinds.Sequence(kinds.Tensor(shape=(size,), dtype=np.float32))
        if not layout["streams"]:
            for name, key in [("video", schema.IMAGE), ("flow", schema.FLOW)][: 1 + layout["flow"]]:
                self._steps[name] = key, tf.io.FixedLenSequenceFeature([], tf.string)
                features[name] = kinds.Video((None, None, None, 3), encoding_format="jpeg")
        if layout["views"]:
            features |= {"recording": kinds.Text(), "view": kinds.Text()}
        if layout["classes"]:
            label = kinds.ClassLabel(names=layout["classes"])
            spans = {"start": np.int64, "end": np.int64, "label": label}
            features |= {"spans": kinds.Sequence(spans)} if layout["timed"] else {"label": label}
        super().__init__(features)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> "Clips":
        return cls(**value)

    def to_json_content(self) -> dict[str, Any]:
        return self._layout

    def load_metadata(self, data_dir: Any, feature_name: str | None = None) -> None:
        self._folder = os.fspath(data_dir)

    def get_serialized_info(self) -> dict[str, Any]:
        stored = {
            name: info for name, info in super().get_serialized_info().items() if name not in self._steps
        }
        return stored | {SHARD: kinds.TensorInfo((), np.str_), OFFSETS: kinds.TensorInfo((None,), np.int64)}

    def decode_example(self, serialized_example: dict[str, Any], *, decoders: Any = None) -> dict[str, Any]:
        example = dict(serialized_example)
        shard = tf.strings.join([self._folder, example.pop(SHARD)], "/")
        wanted = dict(self._steps.values())

        def read(offset: tf.Tensor) -> dict[str, tf.Tensor]:
            return tf.io.parse_single_sequence_example(record_at(shard, offset), sequence_features=wanted)[1]

        parts = tf.data.Dataset.from_tensor_slices(example.pop(OFFSETS)).map(read)
        steps = parts.unbatch().batch(_MOST_STEPS).get_single_element()
        example |= {name: steps[key] for name, (key, _) in self._steps.items()}
        plain = kinds.FeaturesDict(dict(self.items()))
        return plain.decode_example(example, decoders=decoders)
