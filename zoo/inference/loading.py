"""From a model's name or path to a predictor."""

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from zoo import hardware, registry, storage
from zoo.errors import ZooError
from zoo.inference.engines import check_engine, open_engine
from zoo.inference.labels import parse_labels
from zoo.inference.predictor import Predictor
from zoo.install import explaining_absent_packages
from zoo.quiet import import_tensorflow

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
    engine: str = "auto",
    clips: float = math.inf,
    server: str | None = None,
    server_timeout: float | None = None,
) -> Predictor:
    """Open `gym`, `gym:3`, the path of a version or of a `.tflite` file, or a pretrained model such as `i3d`.

    A version needs none of the code that built its network. It runs on the `engine` that is fastest here,
    `litert` or `tensorflow`. Say in `clips` if it will label only a few, and it takes the one that starts
    at once. LiteRT does not import TensorFlow.

    With `labels`, a list or one text with commas, a model that reads text chooses among them with no
    training. That is `xclip` unless another is named.

    >>> zoo.load(labels=["typing", "phoning", "sleeping"]).predict("clip.mp4")

    With `server`, TF Serving runs the network, and each answer may take `server_timeout` seconds (30).
    That needs no registry and no TensorFlow here.

    >>> zoo.load("gym", server="grpc://host:8500").predict("clip.mp4")
    """
    check_engine(engine)
    with explaining_absent_packages():
        if engine != "auto" and (server or labels or not (model and registry.exists(model))):
            raise ZooError("Only a version that runs here has a choice of engine. Leave out --engine.")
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
        if is_litert(model):
            return _load_litert(model, precision)
        found = find_model(model)
        if isinstance(found, registry.Version):
            return Predictor(found.card, open_engine(found, precision, engine, clips), found)
        return _from_keras(found, precision)


def _load_served(model: str, precision: str, server: str, timeout: float | None) -> Predictor:
    from zoo.inference.served import ServedRunner
    from zoo.serving.client import ServedModel
    from zoo.serving.transport import TIMEOUT, Server

    if precision not in ("auto", "float32"):
        raise ZooError(f"A server runs {model} in float32, not {precision}. Leave out --precision.")
    served = ServedModel(model, Server.parse(server, TIMEOUT if timeout is None else timeout))
    return Predictor(served.card, ServedRunner(served))


def _load_litert(model: storage.PathLike, precision: str) -> Predictor:
    from zoo.exporters import litert_file
    from zoo.inference.litert import open_content

    if hardware.choose_precision(precision, exact=True) != "float32":
        raise ZooError(f"{model} runs in the precision that it was exported in. Leave out --precision.")
    path = storage.local_path(model)
    card = litert_file.read_card(path)
    return Predictor(card, open_content(litert_file.read(path), card, path))


def _from_keras(model: "ActionModel", precision: str) -> Predictor:
    from zoo.exporters import graph, running

    return Predictor(model.card, running.GraphRunner(graph.freeze_model(model), precision))


def _load_for_labels(model: storage.PathLike | None, labels: Sequence[str], precision: str) -> Predictor:
    import_tensorflow()
    from zoo.models import assembly, catalogue

    name, _, weights = str(model or catalogue.DEFAULT_READER).partition(":")
    if not catalogue.reads_text(name):
        raise ZooError(
            f"{model} cannot take labels: only a pretrained model that reads text can, such as "
            f"{catalogue.DEFAULT_READER}. Leave out the labels to use its classes, or leave out the model."
        )
    return _from_keras(assembly.build(name, labels, weights or "default", precision=precision), precision)


def find_model(model: storage.PathLike) -> "registry.Version | ActionModel":
    """A version, or else a pretrained model, which is built."""
    if registry.exists(model):
        return registry.find(model)
    import_tensorflow()
    from zoo.models import assembly, catalogue

    name, _, weights = str(model).partition(":")
    if catalogue.own_classes(name):
        return assembly.build(name, weights=weights or "default")
    return registry.find(model)
