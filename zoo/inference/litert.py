"""The LiteRT engine, which needs no TensorFlow."""

import contextlib
import struct
import threading
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import BuiltinOperator

from zoo import hardware
from zoo.card import ModelCard
from zoo.errors import ZooError
from zoo.exporters import litert_file
from zoo.inference.engine import Arrays, one_at_a_time
from zoo.quiet import without_native_logs


def open_content(content: bytes, card: ModelCard, source: object) -> "LiteRunner":
    litert_file.require_builtin(content, source)
    try:
        return LiteRunner(content, card)
    except (ValueError, RuntimeError) as error:
        raise ZooError(
            f"LiteRT cannot run {source}: {str(error).strip()} Copy it again, or upgrade ai-edge-litert."
        ) from error


def convolves_in_3d(path: Path) -> bool:
    with contextlib.suppress(ZooError, struct.error, TypeError):  # opening it will name the damage
        return BuiltinOperator.CONV_3D in litert_file.operations(litert_file.view(path))
    return False


class LiteRunner:
    """Runs batches of any size and length through a model that takes one clip or one chunk.

    Threads may share it: they take turns, and each turn uses all the cores. A timed model leaves half of them
    to decoding and flow.
    """

    precision = "float32"

    def __init__(self, content: bytes, card: ModelCard) -> None:
        self._card, self._lock = card, threading.Lock()
        with without_native_logs():
            interpreter = Interpreter(
                model_content=content,
                num_threads=max(1, hardware.cores() // (2 if card.task == "timed" else 1)),
                experimental_default_delegate_latest_features=True,  # fast kernels for attention too
            )
            interpreter.allocate_tensors()
        self._signature = interpreter.get_signature_runner()
        self._types = {name: each["dtype"] for name, each in self._signature.get_input_details().items()}

    def __call__(self, inputs: Arrays) -> Arrays:
        return one_at_a_time(self._card, self._run, inputs)

    def _run(self, inputs: Arrays) -> Arrays:
        given = {name: np.ascontiguousarray(inputs[name], kind) for name, kind in self._types.items()}
        with self._lock:
            return self._signature(**given)
