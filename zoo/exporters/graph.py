"""Networks as flat TensorFlow graphs with constant weights, and the fast way to run them.

With constant weights, TensorFlow folds batch norm into the kernels and lays them out for the CPU once.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo import hardware
from zoo.card import InputSpec


@dataclass(frozen=True)
class FrozenGraph:
    """A float32 graph, with its input and output tensors."""

    definition: tf.compat.v1.GraphDef
    inputs: dict[str, tf.compat.v1.TensorInfo]
    outputs: dict[str, tf.compat.v1.TensorInfo]

    def digest(self) -> str:
        """A hash of the weights and of every operation, but not of names, which Keras makes up."""
        places = {node.name: str(place) for place, node in enumerate(self.definition.node)}
        digest = hashlib.sha256(self.definition.library.SerializeToString(deterministic=True))
        digest.update(repr(sorted(self.outputs)).encode())
        for node in self.definition.node:
            sources = [re.sub(r"[^^:]+", lambda name: places[name[0]], each, count=1) for each in node.input]
            digest.update(repr((node.op, sources)).encode())
            for key in sorted(node.attr):
                digest.update(key.encode() + node.attr[key].SerializeToString(deterministic=True))
        return digest.hexdigest()


def freeze(
    model: keras.Model,
    inputs: dict[str, InputSpec],
    name_outputs: Callable[[Any], dict[str, Any]] | None = None,
) -> FrozenGraph:
    """Trace a model for inference. `name_outputs` may add to its output, which is otherwise `logits`."""

    def infer(frames: tf.Tensor) -> dict[str, tf.Tensor]:
        constants = [
            (weight, tf.constant(value)) for weight, value in zip(model.weights, values, strict=True)
        ]
        with keras.StatelessScope(state_mapping=constants):
            output = model(frames, training=False)
        return name_outputs(output) if name_outputs else {"logits": output}

    values = model.get_weights()
    spec = inputs["frames"]
    traced = tf.function(infer, autograph=False).get_concrete_function(
        tf.TensorSpec([None, *spec.shape], tf.uint8, name="frames")
    )
    outputs = zip(sorted(traced.structured_outputs), traced.outputs, strict=True)
    return FrozenGraph(
        traced.graph.as_graph_def(),
        {"frames": _describe(traced.inputs[0])},
        {name: _describe(tensor) for name, tensor in outputs},
    )


def batch_size() -> int:
    """On a few cores one clip at a time is fastest, since its activations stay in the CPU's cache."""
    return 8 if hardware.gpus() else max(1, hardware.cores() // 4)


class GraphRunner:
    """Runs a frozen graph, in bfloat16 where that is chosen."""

    def __init__(self, graph: FrozenGraph, precision: str = "auto") -> None:
        self.precision = hardware.choose_precision(precision)
        config = tf.compat.v1.ConfigProto()
        config.gpu_options.allow_growth = True
        self._exact = []
        if self.precision == "bfloat16":
            rewrites = config.graph_options.rewrite_options
            rewrites.auto_mixed_precision_onednn_bfloat16 = rewrites.ON
            # The rewrite leaves alone a node that is fetched, so this keeps the classifier in float32.
            self._exact = _classifier(graph)
        with tf.Graph().as_default() as imported:
            tf.graph_util.import_graph_def(graph.definition, name="")
        self._session = tf.compat.v1.Session(graph=imported, config=config)
        self._input = graph.inputs["frames"].name
        self._outputs = {key: info.name for key, info in graph.outputs.items()}

    def run(self, frames: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
        fetches = [self._outputs[name] for name in outputs]
        return self._session.run([fetches, self._exact], {self._input: frames})[0]

    def __call__(self, inputs: dict) -> dict:
        return {"logits": self.run(inputs["frames"], ["logits"])[0]}


def _classifier(graph: FrozenGraph) -> list[str]:
    products = [f"{node.name}:0" for node in graph.definition.node if "MatMul" in node.op]
    return products[-1:] if "logits" in graph.outputs else []


def _describe(tensor: tf.Tensor) -> tf.compat.v1.TensorInfo:
    return tf.compat.v1.TensorInfo(
        name=tensor.name, dtype=tensor.dtype.as_datatype_enum, tensor_shape=tensor.shape.as_proto()
    )
