"""NumPy engines that call bright video `light`, for testing everything around a network."""

import numpy as np

from zoo.card import InputSpec, ModelCard
from zoo.inference.predictor import Predictor

RGB = InputSpec(1, (16, 16))
FLOW = InputSpec(1, (16, 16), flow="dis", stack=5)


class Recurrent:
    """Its third logit depends on every pixel so far."""

    def __init__(self):
        self.calls = []

    def __call__(self, inputs):
        self.calls.append((inputs["rgb"].shape[1], "state" in inputs))
        state, logits = inputs.get("state", np.zeros((1, 1))), []
        for chunk, frame in enumerate(inputs["rgb"][0]):
            seen = sum(inputs[name][0, chunk].std() for name in inputs if name != "state")
            state = 0.9 * state + seen / 1000
            logits.append([0, (frame.mean() - 128) / 16, state.item() - 4])
        return {"logits": np.array([logits]), "state": state}


def timed(**inputs):
    classes = ("background", "light", "other")
    return Predictor(ModelCard("any", classes, {"rgb": RGB, **inputs}, task="timed", state=1), Recurrent())


def clip(frames=4, interval=0.25, window=3.0):
    def engine(inputs):
        assert inputs["rgb"].shape == (1, frames, 16, 16, 3)
        return {"logits": np.array([[0, (inputs["rgb"].mean() - 128) / 16]])}

    inputs = {"rgb": InputSpec(frames, (16, 16), interval)}
    return Predictor(ModelCard("any", ("dark", "light"), inputs, window=window), engine)


def lit(seconds, *spans, rate=20):
    """Dark frames, but for these spans of seconds."""
    for index in range(round(seconds * rate)):
        on = any(start <= index / rate < end for start, end in spans)
        yield np.full((48, 64, 3), 230 if on else 20, np.uint8)
