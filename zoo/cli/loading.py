"""Opening a model for a command."""

import os

from zoo.cli import shared
from zoo.inference import loading
from zoo.inference.predictor import Predictor


def open_model(
    name: str | None,
    precision: str = "auto",
    labels: str | None = None,
    server: str | None = None,
    server_timeout: float | None = None,
) -> Predictor:
    """Like `zoo.load`, but TensorFlow starts quietly, and only if the model needs it."""
    if server is not None:
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # the error says what its log would
    elif name is None or not loading.is_litert(name):
        shared.start_tensorflow()
    return loading.load(name, precision, labels=labels, server=server, server_timeout=server_timeout)
