"""The requests that TF Serving replays before it offers a version, so no client waits for a first run."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.card import ModelCard
from zoo.serving import messages, signatures

FILE = "assets.extra/tf_serving_warmup_requests"


def write(folder: Path, card: ModelCard, definitions: Mapping[str, Any]) -> None:
    """One blank clip or chunk for each signature."""
    (folder / FILE).parent.mkdir()
    with tf.io.TFRecordWriter(str(folder / FILE)) as writer:
        for signature in sorted(definitions):
            wanted = definitions[signature].inputs
            inputs = {name: _blank(card, signature, name, wanted[name]) for name in sorted(wanted)}
            request = messages.predict_request({"signature_name": signature}, inputs)
            writer.write(messages.PredictionLog(predict_log={"request": request}).SerializeToString())


def _blank(card: ModelCard, signature: str, name: str, info: tf.compat.v1.TensorInfo) -> np.ndarray:
    """A broadcast value, which is stored once."""
    value: bytes | int
    if info.dtype != tf.string:
        value = 0
    elif signature == signatures.CARD:
        value = b""
    elif signature == signatures.RAW:
        value = bytes(math.prod(card.inputs[name].shape[1:]))
    else:
        value = tf.io.encode_jpeg(np.zeros((*card.inputs[name].size, 3), np.uint8)).numpy()
    shape = [max(dim.size, 1) for dim in info.tensor_shape.dim]
    return np.broadcast_to(np.array(value, tf.as_dtype(info.dtype).as_numpy_dtype), shape)
