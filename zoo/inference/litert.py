"""The LiteRT engine, which needs no TensorFlow."""

import threading

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from zoo import hardware
from zoo.card import ModelCard
from zoo.inference.engine import Arrays, one_at_a_time
from zoo.quiet import without_native_logs


class LiteRunner:
    """Runs batches of any size and length through a model that takes one clip or one chunk.

    Threads may share it: they take turns, and each turn uses all the cores.
    """

    def __init__(self, content: bytes, card: ModelCard) -> None:
        self._card, self._lock = card, threading.Lock()
        with without_native_logs():
            interpreter = Interpreter(model_content=content, num_threads=hardware.cores())
            interpreter.allocate_tensors()
        self._signature = interpreter.get_signature_runner()
        self._types = {name: each["dtype"] for name, each in self._signature.get_input_details().items()}

    def __call__(self, inputs: Arrays) -> Arrays:
        return one_at_a_time(self._card, self._run, inputs)

    def _run(self, inputs: Arrays) -> Arrays:
        given = {name: np.ascontiguousarray(inputs[name], kind) for name, kind in self._types.items()}
        with self._lock:
            return self._signature(**given)
