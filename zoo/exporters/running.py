"""Running a frozen graph.

With constant weights, TensorFlow folds batch norm into the kernels and lays them out for the CPU once.
"""

import contextlib

import numpy as np
import tensorflow as tf

from zoo import hardware
from zoo.card import STATE
from zoo.exporters import matrices
from zoo.exporters.graph import SERVED_ONLY, FrozenGraph
from zoo.quiet import without_native_logs


def batch_size() -> int:
    """On a few cores one clip at a time is fastest, since its activations stay in the CPU's cache."""
    return 8 if hardware.gpus() else max(1, hardware.cores() // 4)


class GraphRunner:
    """Runs a frozen graph, in bfloat16 where that is chosen."""

    def __init__(self, graph: FrozenGraph, precision: str = "auto") -> None:
        self.precision = hardware.choose_precision(precision, exact=STATE in graph.inputs)
        config = tf.compat.v1.ConfigProto()
        config.gpu_options.allow_growth = True
        self._exact = []
        self._inputs = {key: info.name for key, info in graph.inputs.items()}
        self._outputs = {key: info.name for key, info in graph.outputs.items() if key not in SERVED_ONLY}
        definition = graph.definition
        values: dict[str, np.ndarray] = {}
        if not hardware.gpus():
            # Each operation uses every core, so running two at once would only make them compete.
            config.inter_op_parallelism_threads = -1
            # To a GPU, these would be copied on every call.
            definition, values = matrices.take_out(definition, tf.as_dtype(self.precision))
        self._matrices = {f"{name}:0": value for name, value in values.items()}
        if self.precision == "bfloat16":
            # The rewrite leaves alone a node that is fetched, so this keeps the classifier in float32.
            self._exact = _classifier(graph)
            if values:
                kept = [*self._inputs.values(), *self._outputs.values(), *self._exact, *values]
                definition = matrices.in_bfloat16(definition, values, kept)
                self._matrices = {f"{name}/fed:0": value for name, value in values.items()}
            else:
                rewrites = config.graph_options.rewrite_options
                rewrites.auto_mixed_precision_onednn_bfloat16 = rewrites.ON
        with tf.Graph().as_default() as imported:
            tf.graph_util.import_graph_def(definition, name="")
        self._session = tf.compat.v1.Session(graph=imported, config=config)
        self._optimised = False

    def __call__(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        feeds = {self._inputs[name]: values for name, values in inputs.items()}
        # The first run optimises the graph, which some releases announce whatever the log level.
        with contextlib.nullcontext() if self._optimised else without_native_logs():
            self._optimised = True
            return self._session.run([self._outputs, self._exact], feeds | self._matrices)[0]


def _classifier(graph: FrozenGraph) -> list[str]:
    products = [f"{node.name}:0" for node in graph.definition.node if "MatMul" in node.op]
    return products[-1:] if "logits" in graph.outputs else []
