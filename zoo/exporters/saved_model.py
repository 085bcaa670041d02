"""The SavedModel in each version: float32 with constant weights, so that it runs on any CPU."""

from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import saved_model_pb2

from zoo.errors import ZooError
from zoo.exporters.graph import FrozenGraph, freeze
from zoo.models.action_model import ActionModel

SIGNATURE = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
_FILE = tf.saved_model.SAVED_MODEL_FILENAME_PB


def write(model: ActionModel, folder: Path) -> None:
    """Write a SavedModel whose default signature maps `frames` to logits, probabilities and classes."""

    def name_outputs(logits: tf.Tensor) -> dict[str, tf.Tensor]:
        classes = tf.tile(tf.constant([model.card.classes]), [tf.shape(logits)[0], 1])
        return {"logits": logits, "probabilities": tf.nn.softmax(logits), "classes": classes}

    graph = freeze(model.blueprint.network, model.card.inputs, name_outputs)
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta = saved.meta_graphs.add(graph_def=graph.definition)
    meta.meta_info_def.tags.append(tf.saved_model.SERVING)
    meta.meta_info_def.tensorflow_version = tf.__version__
    signature = meta.signature_def[SIGNATURE]
    signature.method_name = tf.saved_model.PREDICT_METHOD_NAME
    for infos, tensors in [(signature.inputs, graph.inputs), (signature.outputs, graph.outputs)]:
        for key, info in tensors.items():
            infos[key].CopyFrom(info)
    (folder / tf.saved_model.VARIABLES_DIRECTORY).mkdir(parents=True)
    (folder / _FILE).write_bytes(saved.SerializeToString())


def read(folder: Path) -> FrozenGraph:
    try:
        meta = saved_model_pb2.SavedModel.FromString((folder / _FILE).read_bytes()).meta_graphs[0]
    except (OSError, DecodeError, IndexError) as error:
        raise ZooError(f"{folder / _FILE} is missing or damaged ({error}). Use another version.") from error
    signature = meta.signature_def[SIGNATURE]
    return FrozenGraph(meta.graph_def, dict(signature.inputs), dict(signature.outputs))
