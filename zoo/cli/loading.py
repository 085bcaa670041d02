"""Opening a model for a command."""

from zoo.cli import shared
from zoo.inference import loading
from zoo.inference.predictor import Predictor


def open_model(name: str, precision: str = "auto") -> Predictor:
    """Like `zoo.load`, but TensorFlow starts quietly, and only if the model needs it."""
    if not loading.is_litert(name):
        shared.start_tensorflow()
    return loading.load(name, precision)
