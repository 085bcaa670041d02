"""The SavedModel in each version: float32 with constant weights, so that it runs on any CPU."""

from collections.abc import Iterable
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import saved_model_pb2

from zoo import registry, storage
from zoo.card import STATE, ModelCard
from zoo.errors import ZooError
from zoo.exporters import front, warm_up
from zoo.exporters.graph import FrozenGraph, Tensors, freeze_model
from zoo.exporters.purity import require_pure
from zoo.models.action_model import ActionModel
from zoo.serving import signatures

SIGNATURE = signatures.DEFAULT


def write(model: ActionModel, folder: Path) -> None:
    """Write a SavedModel whose default signature maps the inputs to logits, probabilities and classes.

    Only the probabilities have the card's temperature.
    `jpeg` and `raw` take bytes in place of pixels, and `card` gives the card. A timed model also has `step`
    and `jpeg_step`, which take and give the state, and `features`, which is `step` without the extractors.
    All share one graph, and each has a warm-up request.
    """
    card = model.card

    def for_clients(outputs: Tensors) -> Tensors:
        classes = tf.tile(tf.constant([card.classes]), [tf.shape(outputs["logits"])[0], 1])
        probabilities = tf.nn.softmax(outputs["logits"] / card.temperature)
        return {**outputs, "probabilities": probabilities, "classes": classes}

    graph = freeze_model(model, for_clients)
    require_pure(graph.definition, f"This {card.architecture}", "Build its layers from keras.ops.")
    tensors = _add_signatures(graph, card)
    saved = without_signatures(graph)
    definitions = saved.meta_graphs[0].signature_def
    for name, (inputs, outputs) in tensors.items():
        definitions[name].CopyFrom(
            tf.compat.v1.saved_model.build_signature_def(inputs, outputs, tf.saved_model.PREDICT_METHOD_NAME)
        )
    (folder / tf.saved_model.VARIABLES_DIRECTORY).mkdir(parents=True)
    (folder / registry.GRAPH).write_bytes(saved.SerializeToString())
    warm_up.write(folder, card, definitions)


def _add_signatures(graph: FrozenGraph, card: ModelCard) -> dict[str, tuple[front.Infos, front.Infos]]:
    """Put the decoders in front of the network, and give each signature's inputs and outputs."""

    def fed(names: Iterable[str]) -> front.Infos:
        return {name: graph.inputs[name] for name in names}

    added, card_output = front.attach(graph, card)
    state = fed([STATE] if card.state else [])
    inputs = {SIGNATURE: fed(card.inputs or card.features)}
    if card.inputs:
        inputs |= {signatures.JPEG: added[signatures.JPEG], signatures.RAW: added[signatures.RAW] | state}
    if state:
        inputs |= {
            signatures.STEP: inputs[SIGNATURE] | state,
            signatures.FEATURES: fed(card.features) | state,
        }
    if state and card.inputs:
        inputs[signatures.JPEG_STEP] = added[signatures.JPEG] | state
    stateless = {key: info for key, info in graph.outputs.items() if key != STATE}
    scoring = {name: (each, graph.outputs if STATE in each else stateless) for name, each in inputs.items()}
    return scoring | {signatures.CARD: (added[signatures.CARD], card_output)}


def without_signatures(graph: FrozenGraph) -> saved_model_pb2.SavedModel:
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta = saved.meta_graphs.add(graph_def=graph.definition)
    meta.meta_info_def.tags.append(tf.saved_model.SERVING)
    meta.meta_info_def.tensorflow_version = tf.__version__
    return saved


def damaged(file: storage.Place, error: Exception) -> ZooError:
    return ZooError(f"{file} is damaged ({str(error)[:200]}). Copy it again, or use another version.")


def read(folder: storage.Place) -> FrozenGraph:
    """The network alone, with its numeric inputs."""
    file = folder / registry.GRAPH
    try:
        meta, *others = saved_model_pb2.SavedModel.FromString(registry.checked_bytes(file)).meta_graphs
        for each in (meta, *others):  # an export copies them all
            require_pure(each.graph_def, file, "Use another version.")
        front.detach(meta.graph_def)
    except (DecodeError, ValueError, KeyError, RecursionError) as error:
        raise damaged(file, error) from error
    names = (SIGNATURE, signatures.STEP, signatures.FEATURES)
    numeric = [meta.signature_def[name] for name in names if name in meta.signature_def]
    if not numeric:
        raise ZooError(f"{file} has no signature {SIGNATURE}, so it is not the zoo's. Use another version.")
    return FrozenGraph(
        meta.graph_def,
        {key: info for signature in numeric for key, info in signature.inputs.items()},
        {key: info for signature in numeric for key, info in signature.outputs.items()},
    )
