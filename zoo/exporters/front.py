"""What a served graph has in front of its network: decoders for bytes, and the card.

The decoders are the default values of the network's inputs, so every signature shares one copy of the
weights. A request that feeds pixels never runs them.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow as tf

from zoo.card import InputSpec, ModelCard
from zoo.exporters import decoding
from zoo.exporters.graph import FrozenGraph, describe
from zoo.serving import signatures

Infos = dict[str, tf.compat.v1.TensorInfo]
_SCOPE = "zoo_front"


def attach(graph: FrozenGraph, card: ModelCard) -> tuple[dict[str, Infos], Infos]:
    """Change the graph in place. Gives the new inputs of `jpeg`, `raw` and `card`, and `card`'s output."""
    inputs: dict[str, Infos] = defaultdict(dict)
    nodes = {node.name: node for node in graph.definition.node}
    with tf.Graph().as_default() as front, tf.name_scope(_SCOPE):
        for name, spec in card.inputs.items():
            jpegs, raw, pixels = _decoders(spec, None if card.task == "timed" else spec.frames)
            inputs[signatures.JPEG][name], inputs[signatures.RAW][name] = describe(jpegs), describe(raw)
            node = nodes[graph.inputs[name].name.partition(":")[0]]
            node.op = "PlaceholderWithDefault"
            node.input.append(pixels.op.name)
        asked = tf.compat.v1.placeholder(tf.string, [None])
        inputs[signatures.CARD][signatures.CARD_INPUT] = describe(asked)
        text = tf.fill(tf.shape(asked), json.dumps(card.to_json(), default=lambda value: value.tolist()))
    added = front.as_graph_def()
    graph.definition.node.extend(added.node)
    graph.definition.library.MergeFrom(added.library)
    return inputs, {signatures.CARD: describe(text)}


def detach(definition: tf.compat.v1.GraphDef) -> None:
    """Leave the network alone in the graph, as it was."""
    nodes, functions = definition.node, definition.library.function
    added = (node for node in nodes if node.name.startswith(f"{_SCOPE}/"))
    called = set(_called_by(added, {function.signature.name: function for function in functions}))
    # In place, since a copy of the graph is a copy of the weights.
    for place in reversed(range(len(functions))):
        if functions[place].signature.name in called:
            del functions[place]
    for place in reversed(range(len(nodes))):
        if nodes[place].name.startswith(f"{_SCOPE}/"):
            del nodes[place]
    for node in nodes:
        if node.input and node.input[0].startswith(f"{_SCOPE}/"):
            node.op = "Placeholder"
            node.ClearField("input")


def _called_by(nodes: Iterable[tf.compat.v1.NodeDef], functions: dict[str, Any]) -> Iterator[str]:
    for name in (each.func.name for node in nodes for each in node.attr.values() if each.HasField("func")):
        yield name
        yield from _called_by(functions[name].node_def, functions)


def _decoders(spec: InputSpec, frames: int | None) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Two inputs, of which the one that is not fed is an empty batch, and the pixels of both."""

    def strings(*shape: int | None) -> tf.Tensor:
        nothing = tf.constant([], tf.string, [0, *(size or 0 for size in shape)])
        return tf.compat.v1.placeholder_with_default(nothing, [None, *shape])

    jpegs, raw = strings(frames, spec.stack) if spec.flow else strings(frames), strings(frames)
    moments = tf.concat([decoding.from_jpegs(jpegs, spec), decoding.from_raw(raw, spec)], 0)
    batch = tf.shape(jpegs)[0] + tf.shape(raw)[0]
    # A server checks no shapes. With every size stated, a wrong number of frames or fields is an error.
    length = frames or tf.shape(jpegs)[1] + tf.shape(raw)[1]
    return jpegs, raw, tf.reshape(moments, [batch, length, *spec.shape[1:]])
