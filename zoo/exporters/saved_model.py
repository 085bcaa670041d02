"""The SavedModel in each version: float32 with constant weights, so that it runs on any CPU."""

from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import saved_model_pb2

from zoo.card import STATE
from zoo.errors import ZooError
from zoo.exporters.graph import FrozenGraph, Tensors, freeze_model
from zoo.models.action_model import ActionModel

SIGNATURE = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
_FILE = tf.saved_model.SAVED_MODEL_FILENAME_PB


def write(model: ActionModel, folder: Path) -> None:
    """Write a SavedModel whose default signature maps the inputs to logits, probabilities and classes.

    Only the probabilities have the card's temperature.
    A timed model also has `step`, which takes and gives the state, and `features`, which is `step`
    without the extractors. All share one graph.
    """
    card = model.card

    def for_clients(outputs: Tensors) -> Tensors:
        classes = tf.tile(tf.constant([card.classes]), [tf.shape(outputs["logits"])[0], 1])
        probabilities = tf.nn.softmax(outputs["logits"] / card.temperature)
        return {**outputs, "probabilities": probabilities, "classes": classes}

    graph = freeze_model(model, for_clients)
    saved = without_signatures(graph)
    signatures = {SIGNATURE: [*(card.inputs or card.features)]}
    if card.state:
        signatures |= {"step": [*signatures[SIGNATURE], STATE], "features": [*card.features, STATE]}
    for name, inputs in signatures.items():
        signature = saved.meta_graphs[0].signature_def[name]
        signature.method_name = tf.saved_model.PREDICT_METHOD_NAME
        for key in inputs:
            signature.inputs[key].CopyFrom(graph.inputs[key])
        for key, info in graph.outputs.items():
            if key != STATE or STATE in inputs:
                signature.outputs[key].CopyFrom(info)
    (folder / tf.saved_model.VARIABLES_DIRECTORY).mkdir(parents=True)
    (folder / _FILE).write_bytes(saved.SerializeToString())


def without_signatures(graph: FrozenGraph) -> saved_model_pb2.SavedModel:
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta = saved.meta_graphs.add(graph_def=graph.definition)
    meta.meta_info_def.tags.append(tf.saved_model.SERVING)
    meta.meta_info_def.tensorflow_version = tf.__version__
    return saved


def read(folder: Path) -> FrozenGraph:
    try:
        meta = saved_model_pb2.SavedModel.FromString((folder / _FILE).read_bytes()).meta_graphs[0]
    except (OSError, DecodeError, IndexError) as error:
        raise ZooError(f"{folder / _FILE} is missing or damaged ({error}). Use another version.") from error
    signatures = list(meta.signature_def.values())
    return FrozenGraph(
        meta.graph_def,
        {key: info for signature in signatures for key, info in signature.inputs.items()},
        {key: info for signature in signatures for key, info in signature.outputs.items()},
    )
