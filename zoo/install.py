"""What to say when a job needs a package that this install lacks."""

import contextlib
import importlib.util
from collections.abc import Iterator

from zoo.errors import ZooError


@contextlib.contextmanager
def explaining_absent_packages() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package == "ai_edge_litert":
            raise ZooError(
                "LiteRT is not installed. Run `pip install ai-edge-litert`, which is built for 64-bit "
                "Linux, Apple silicon and x86-64 Windows."
            ) from error
        if importlib.util.find_spec("tensorflow"):
            raise
        raise ZooError(
            f"This needs {package}, which is not installed. Without TensorFlow, the zoo only predicts and "
            "streams, with a .tflite model or a --server. For the rest, install it again without --no-deps."
        ) from error
