"""From a model's name or path to a predictor."""

from zoo import registry, storage
from zoo.inference.predictor import Predictor


def is_litert(model: storage.PathLike) -> bool:
    return str(model).lower().endswith(".tflite")


def load(model: storage.PathLike, precision: str = "auto") -> Predictor:
    """Open a model for prediction: `gym`, `gym:3`, the path of a version, or a pretrained one such as `i3d`.

    A version runs from its SavedModel, so it needs none of the code that built the network.
    """
    from zoo.exporters import graph, saved_model
    from zoo.models import assembly, catalogue

    name, _, weights = str(model).partition(":")
    if not registry.exists(model) and catalogue.own_classes(name):
        built = assembly.build(name, weights=weights or "default", precision=precision)
        return Predictor(built.card, graph.GraphRunner(graph.freeze_model(built), precision))
    version = registry.find(model)
    return Predictor(version.card, graph.GraphRunner(saved_model.read(version.path), precision), version)
