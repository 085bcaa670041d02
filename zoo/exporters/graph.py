"""Networks as flat TensorFlow graphs with constant weights."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import keras
import tensorflow as tf

from zoo.card import STATE, InputSpec
from zoo.exporters import matrices
from zoo.models.action_model import ActionModel, as_keras

Tensors = dict[str, tf.Tensor]
# Outputs for a server's clients, which a predictor has no use for.
SERVED_ONLY = ("probabilities", "classes")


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


def freeze(network: keras.Model, inputs: dict[str, InputSpec], *, any_length: bool = False) -> FrozenGraph:
    """Trace a network for inference. A lone output is named `logits`."""

    def infer(given: Tensors) -> Tensors:
        output = network(as_keras(given), training=False)
        return output if isinstance(output, dict) else {"logits": output}

    return _trace(network, infer, _pixel_specs(inputs, any_length))


def freeze_model(model: ActionModel, more: Callable[[Tensors], Tensors] = dict) -> FrozenGraph:
    """Trace a whole model, to whose outputs `more` may add.

    A timed model's features and its state are inputs too, which need not be given.
    """
    card, step = model.card, model.blueprint.step
    optional: Tensors = {}

    def infer(given: Tensors) -> Tensors:
        if step is None:
            return more(keras.Model(model.input, model.named_outputs())(as_keras(given), training=False))
        for name in card.features:
            if card.inputs:
                extractor = model.before(name)
                needed = {key: given[key] for key in model.inputs_of(name)}
                optional[name] = tf.identity(extractor(as_keras(needed), training=False))
        features = optional or given
        zeros = tf.zeros([tf.shape(next(iter(features.values())))[0], card.state])
        state = tf.compat.v1.placeholder_with_default(zeros, [None, card.state])
        outputs = step({**features, STATE: state}, training=False)
        optional[STATE] = state
        return more({name: outputs[name] for name in ("logits", STATE)})

    specs = _pixel_specs(card.inputs, any_length=step is not None) or {
        name: tf.TensorSpec([None, None, size], name=name) for name, size in card.features.items()
    }
    with _in_float32(model, step or model):
        graph = _trace(model.blueprint.network, infer, specs)
    graph.inputs.update({name: describe(tensor) for name, tensor in optional.items()})
    return graph


@contextlib.contextmanager
def _in_float32(*networks: keras.Model) -> Iterator[None]:
    """Set aside Keras's mixed precision, which is slow on most CPUs and which REST has no numbers for."""
    layers = (layer for network in networks for layer in network._flatten_layers())
    mixed = {layer: layer.dtype_policy for layer in layers if layer.dtype_policy.name.startswith("mixed_")}
    default = keras.config.dtype_policy()
    try:
        keras.config.set_dtype_policy("float32")
        for layer in mixed:
            layer.dtype_policy = "float32"
        yield
    finally:
        keras.config.set_dtype_policy(default)
        for layer, policy in mixed.items():
            layer.dtype_policy = policy


def _pixel_specs(inputs: dict[str, InputSpec], any_length: bool) -> dict[str, tf.TensorSpec]:
    return {
        name: tf.TensorSpec([None, None if any_length else spec.frames, *spec.shape[1:]], tf.uint8, name)
        for name, spec in inputs.items()
    }


def _trace(
    network: keras.Model, infer: Callable[[Tensors], Tensors], specs: dict[str, tf.TensorSpec]
) -> FrozenGraph:
    def with_constants(given: Tensors) -> Tensors:
        constants = []
        for place, weight in enumerate(weights):
            if place in large:
                tensor = tf.compat.v1.placeholder(weight.dtype, weight.shape)
                left_out[tensor.op.name] = weight
            else:
                tensor = tf.constant(values[place])
            constants.append((weight, tensor))
        with keras.StatelessScope(state_mapping=constants):
            return infer(given)

    weights = network.weights
    large = set(matrices.large([weight.shape for weight in weights]))
    values = {place: weight.numpy() for place, weight in enumerate(weights) if place not in large}
    left_out: dict[str, keras.Variable] = {}
    traced = tf.function(with_constants, autograph=False).get_concrete_function(specs)
    inputs = zip(sorted(specs), traced.inputs, strict=False)
    outputs = zip(sorted(traced.structured_outputs), traced.outputs, strict=True)
    definition = traced.graph.as_graph_def()
    matrices.put_in(definition, left_out)
    return FrozenGraph(
        definition,
        {name: describe(tensor) for name, tensor in inputs},
        {name: describe(tensor) for name, tensor in outputs},
    )


def describe(tensor: tf.Tensor) -> tf.compat.v1.TensorInfo:
    return tf.compat.v1.TensorInfo(
        name=tensor.name, dtype=tensor.dtype.as_datatype_enum, tensor_shape=tensor.shape.as_proto()
    )
