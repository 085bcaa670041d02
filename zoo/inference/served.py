"""The engine that asks TF Serving, and needs no TensorFlow."""

import numpy as np

from zoo.card import STATE
from zoo.errors import ZooError
from zoo.inference.engine import Arrays, one_at_a_time
from zoo.serving import signatures
from zoo.serving.client import ServedModel


class ServedRunner:
    """Sends pixels as they are, so the answers are those of a local model in float32.

    Each request is one clip or one chunk. A server can batch only requests of one shape, and padding
    would run the state past the end of a stream.
    """

    def __init__(self, model: ServedModel) -> None:
        self.model = model

    def __call__(self, inputs: Arrays) -> Arrays:
        return one_at_a_time(self.model.card, self._run, inputs)

    def _run(self, inputs: Arrays) -> Arrays:
        card = self.model.card
        has_pixels = not card.inputs.keys().isdisjoint(inputs)
        given = {
            name: self._frames(name, values[0]) if name in card.inputs else np.asarray(values, np.float32)
            for name, values in inputs.items()
        }
        outputs = self.model.run(signatures.RAW if has_pixels else signatures.FEATURES, given)
        wanted = outputs.keys() & {"logits", STATE, *card.extras}
        return {name: outputs[name].astype(np.float32) for name in wanted}

    def _frames(self, name: str, clip: np.ndarray) -> np.ndarray:
        """Bytes have no shape or type for the server to check."""
        shape = self.model.card.inputs[name].shape[1:]
        if clip.dtype != np.uint8 or clip.shape[1:] != shape:
            raise ZooError(f"{name} has {clip.dtype} frames of {clip.shape[1:]}. Give uint8 ones of {shape}.")
        return np.array([[frame.tobytes() for frame in clip]], object)
