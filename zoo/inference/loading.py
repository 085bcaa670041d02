"""From a model's name or path to a predictor."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from zoo import hardware, registry, storage
from zoo.errors import ZooError
from zoo.inference.labels import parse_labels
from zoo.inference.predictor import Predictor
from zoo.inference.served import ServedRunner
from zoo.install import explaining_absent_packages
from zoo.serving.client import ServedModel
from zoo.serving.transport import TIMEOUT, Server

if TYPE_CHECKING:
    from zoo.models.action_model import ActionModel


def is_litert(model: storage.PathLike) -> bool:
    name = os.fspath(model) if isinstance(model, os.PathLike) else str(model)
    return name.lower().endswith(".tflite") and not registry.exists(model)


def load(
    model: storage.PathLike | None = None,
    precision: str = "auto",
    *,
    labels: str | Sequence[str] | None = None,
    server: str | None = None,
    server_timeout: float | None = None,
) -> Predictor:
    """Open `gym`, `gym:3`, the path of a version or of a `.tflite` file, or a pretrained model such as `i3d`.

    A version runs from its SavedModel, so it needs none of the code that built the network. A `.tflite`
    file does not need TensorFlow either.

    With `labels`, a list or one text with commas, a model that reads text chooses among them with no
    training. That is `xclip` unless another is named.

    >>> zoo.load(labels=["typing", "phoning", "sleeping"]).predict("clip.mp4")

    With `server`, TF Serving runs the network, and each answer may take `server_timeout` seconds (30).
    That needs no registry and no TensorFlow here.

    >>> zoo.load("gym", server="grpc://host:8500").predict("clip.mp4")
    """
    with explaining_absent_packages():
        if server is not None:
            if model is None or labels is not None:
                raise ZooError("A server's models have their own classes. Give --model, and no --labels.")
            return _load_served(str(model), precision, server, server_timeout)
        if server_timeout is not None:
            raise ZooError("--server_timeout is for a server. Add --server, or leave it out.")
        if labels is not None:
            return _load_for_labels(model, parse_labels(labels), precision)
        if model is None:
            raise ZooError('Name a model with --model, or say what to look for: --labels "typing,phoning".')
        return _load_litert(model, precision) if is_litert(model) else _load_graph(model, precision)


def _load_served(model: str, precision: str, server: str, timeout: float | None) -> Predictor:
    if precision not in ("auto", "float32"):
        raise ZooError(f"A server runs {model} in float32, not {precision}. Leave out --precision.")
    served = ServedModel(model, Server.parse(server, TIMEOUT if timeout is None else timeout))
    return Predictor(served.card, ServedRunner(served))


def _load_litert(model: storage.PathLike, precision: str) -> Predictor:
    from zoo.exporters import litert_file
    from zoo.inference.litert import LiteRunner

    if hardware.choose_precision(precision, exact=True) != "float32":
        raise ZooError(f"{model} runs in the precision that it was exported in. Leave out --precision.")
    path = storage.local_path(model)
    card, content = litert_file.read(path)
    try:
        return Predictor(card, LiteRunner(content, card))
    except (ValueError, RuntimeError) as error:
        raise ZooError(
            f"LiteRT cannot run {path}: {str(error).strip()} Copy it again, or upgrade ai-edge-litert."
        ) from error


def _load_graph(model: storage.PathLike, precision: str) -> Predictor:
    from zoo.exporters import graph, saved_model

    found = find_model(model)
    if isinstance(found, registry.Version):
        return Predictor(found.card, graph.GraphRunner(saved_model.read(found.path), precision), found)
    return Predictor(found.card, graph.GraphRunner(graph.freeze_model(found), precision))


def _load_for_labels(model: storage.PathLike | None, labels: Sequence[str], precision: str) -> Predictor:
    from zoo.exporters import graph
    from zoo.models import assembly, catalogue

    name, _, weights = str(model or catalogue.DEFAULT_READER).partition(":")
    if not catalogue.reads_text(name):
        raise ZooError(
            f"{model} cannot take labels: only a pretrained model that reads text can, such as "
            f"{catalogue.DEFAULT_READER}. Leave out the labels to use its classes, or leave out the model."
        )
    built = assembly.build(name, labels, weights or "default", precision=precision)
    return Predictor(built.card, graph.GraphRunner(graph.freeze_model(built), precision))


def find_model(model: storage.PathLike) -> "registry.Version | ActionModel":
    """A version, or else a pretrained model, which is built."""
    from zoo.models import assembly, catalogue

    name, _, weights = str(model).partition(":")
    if not registry.exists(model) and catalogue.own_classes(name):
        return assembly.build(name, weights=weights or "default")
    return registry.find(model)
