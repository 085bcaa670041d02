"""Opening a model for a command."""

from zoo.cli import shared
from zoo.inference import loading
from zoo.inference.predictor import Predictor


def open_model(name: str | None, precision: str = "auto", labels: str | None = None) -> Predictor:
    """Like `zoo.load`, but TensorFlow starts quietly, and only if the model needs it."""
    if name is None or not loading.is_litert(name):
        shared.start_tensorflow()
    return loading.load(name, precision, labels=labels)
