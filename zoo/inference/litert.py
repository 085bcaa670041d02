"""The LiteRT engine, which needs no TensorFlow."""

import threading

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from zoo import hardware
from zoo.card import STATE, ModelCard
from zoo.inference.engine import Arrays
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
        run = self._run_chunks if self._card.task == "timed" else self._run
        count = len(next(iter(inputs.values())))
        rows = [run({name: each[row : row + 1] for name, each in inputs.items()}) for row in range(count)]
        return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    def _run_chunks(self, inputs: Arrays) -> Arrays:
        state = inputs.pop(STATE, np.zeros((1, self._card.state)))
        steps = []
        for chunk in range(next(iter(inputs.values())).shape[1]):
            given = {name: each[:, chunk : chunk + 1] for name, each in inputs.items()}
            steps.append(self._run({**given, STATE: state}))
            state = steps[-1].pop(STATE)
        return {name: np.concatenate([step[name] for step in steps], 1) for name in steps[0]} | {STATE: state}

    def _run(self, inputs: Arrays) -> Arrays:
        given = {name: np.ascontiguousarray(inputs[name], kind) for name, kind in self._types.items()}
        with self._lock:
            return self._signature(**given)
