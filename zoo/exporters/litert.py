"""A frozen graph to a LiteRT model of builtin operations.

Every shape is fixed, at one clip or one chunk, since only then does LiteRT use its fast kernels throughout.
"""

import dataclasses
import re
from collections.abc import Collection
from itertools import chain

import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError

from zoo import registry, storage
from zoo.card import STATE, ModelCard
from zoo.errors import ZooError, some
from zoo.exporters import litert_file, matrices
from zoo.exporters.graph import SERVED_ONLY, FrozenGraph
from zoo.exporters.litert_ops import OPS, Network, store
from zoo.exporters.saved_model import SIGNATURE, without_signatures
from zoo.quiet import without_native_logs


class Unconvertible(ZooError):
    """The network has operations that LiteRT lacks."""


def convert(graph: FrozenGraph, card: ModelCard) -> bytes:
    definition, large = matrices.take_out(graph.definition, tf.float32)
    content = _convert(dataclasses.replace(graph, definition=definition), card, large)
    return _with_matrices(content, large) if large else content


def _convert(graph: FrozenGraph, card: ModelCard, fed: Collection[str]) -> bytes:
    with storage.temporary() as folder, without_native_logs():
        # Tracing the graph again would be slower, and its functions' names may be taken in this process.
        (folder / registry.GRAPH).write_bytes(_with_fixed_shapes(graph, card, fed))
        try:
            return tf.lite.TFLiteConverter.from_saved_model(str(folder)).convert()
        except ConverterError as error:
            refused = sorted(set(re.findall(r"'tf\.(\w+)' op", str(error))))
            raise Unconvertible(
                f"LiteRT cannot convert this {card.architecture}: "
                f"{f'it has no {some(refused)}' if refused else str(error).strip()[:300]}. Build it from "
                "other layers (zoo.layers.ClipPool pools in 3D), or export it with --format savedmodel."
            ) from error


def _with_matrices(content: bytes, large: dict[str, np.ndarray]) -> bytes:
    """Turn the inputs that stood in for large matrices back into constants."""
    network = Network(model := litert_file.unpack(content))
    signature = model.signatureDefs[0]
    for given in [each for each in signature.inputs if each.name.decode() in large]:
        signature.inputs.remove(given)
        values = large.pop(given.name.decode())
        for op in network.readers[given.tensorIndex]:
            if network.kind(op) == OPS.TRANSPOSE:
                network.graph.operators.remove(op)
                store(model, network.tensors[op.outputs[0]], values.T)
            else:
                store(model, network.tensors[given.tensorIndex], values)
    network.graph.inputs = [each.tensorIndex for each in signature.inputs]
    return litert_file.pack(model)


def _with_fixed_shapes(graph: FrozenGraph, card: ModelCard, fed: Collection[str]) -> bytes:
    """The graph as a SavedModel, which also takes the placeholders that are `fed`."""
    saved = without_signatures(graph)
    meta = saved.meta_graphs[0]
    signature = meta.signature_def[SIGNATURE]
    nodes = {node.name: node for node in meta.graph_def.node}
    for name, shape in _input_shapes(card).items():
        given = signature.inputs[name]
        given.CopyFrom(graph.inputs[name])
        given.tensor_shape.CopyFrom(tf.TensorShape(shape).as_proto())
        node = nodes[given.name.partition(":")[0]]
        node.op = "Placeholder"  # the state has a default, which LiteRT has no place for
        node.ClearField("input")
        node.attr["shape"].shape.CopyFrom(given.tensor_shape)
    for name in fed:
        signature.inputs[name].name, signature.inputs[name].dtype = (
            f"{name}:0",
            nodes[name].attr["dtype"].type,
        )
        signature.inputs[name].tensor_shape.CopyFrom(nodes[name].attr["shape"].shape)
    for name in graph.outputs.keys() - SERVED_ONLY:
        signature.outputs[name].CopyFrom(graph.outputs[name])
    _fix_loops(meta.graph_def)
    return saved.SerializeToString()


def _input_shapes(card: ModelCard) -> dict[str, list[int]]:
    shapes = {
        name: [1, 1 if card.task == "timed" else spec.frames, *spec.shape[1:]]
        for name, spec in card.inputs.items()
    } or {name: [1, 1, size] for name, size in card.features.items()}
    return {**shapes, STATE: [1, card.state]} if card.state else shapes


def _fix_loops(definition: tf.compat.v1.GraphDef) -> None:
    """LiteRT refuses a loop that leaves the batch open in what it reads or collects."""
    for node in chain(definition.node, *(function.node_def for function in definition.library.function)):
        if node.op == "Const" and node.name.endswith("/element_shape"):
            shape = tf.make_ndarray(node.attr["value"].tensor)
            if shape.ndim and shape.size and shape[0] == -1:
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto([1, *shape[1:]], tf.int32))
