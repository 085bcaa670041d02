"""Frozen features of stored clips, each computed once."""

import math
from collections.abc import Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from zoo import storage
from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.exporters.graph import GraphRunner, batch_size, freeze
from zoo.features.cache import Entry
from zoo.models.action_model import ActionModel
from zoo.progress import bar, log
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.video.views import View


class Features:
    """A network's named outputs, as they are now, for any view of any clip, kept in half precision."""

    def __init__(self, network: keras.Model, spec: InputSpec, precision: str) -> None:
        self._spec, self._precision = spec, precision
        self._graph = freeze(network, {"frames": spec}, dict)
        self.shapes = {
            name: tuple(tf.TensorShape(info.tensor_shape)[1:]) for name, info in self._graph.outputs.items()
        }
        self.key = storage.fingerprint(self._graph.digest(), spec.shape, precision)
        self._entry = Entry(self.key)

    def compute(self, looks: Sequence[pipeline.Look]) -> None:
        """Fill in what the cache lacks."""
        missing = {item: look for look in looks if (item := _item(*look)) not in self._entry}
        if not missing:
            return
        size = len(missing) * sum(2 * math.prod(shape) for shape in self.shapes.values())
        log.info(f"Caching the features of {len(missing)} views: {storage.readable_size(size)}.")
        self._entry.reserve(size)
        runner = GraphRunner(self._graph, self._precision)
        items = iter(missing)
        with bar(None, "Features", total=len(missing), unit="view") as progress:
            for frames in pipeline.batches(list(missing.values()), self._spec, batch_size()):
                for values in zip(*runner.run(frames, list(self.shapes)), strict=True):
                    self._entry.write(next(items), dict(zip(self.shapes, map(_halve, values), strict=True)))
                progress.update(len(frames))

    def read(self, clip: StoredClip, view: View) -> dict[str, np.ndarray]:
        return self._entry.read(_item(clip, view))


class CentreFeatures:
    """One tap's values for the test view of each clip."""

    def __init__(self, model: ActionModel, tap: str) -> None:
        self._tap, self._spec = tap, model.spec
        self._features = Features(
            keras.Model(model.input, {tap: model.tap(tap)}), model.spec, model.precision
        )
        self.shape = self._features.shapes[tap]

    def compute(self, clips: Sequence[StoredClip]) -> None:
        self._features.compute(pipeline.centre_looks(clips, self._spec))

    def read(self, clips: Sequence[StoredClip]) -> np.ndarray:
        looks = pipeline.centre_looks(clips, self._spec)
        return np.array([self._features.read(*look)[self._tap] for look in looks], np.float32)

    def batches(self, clips: Sequence[StoredClip], size: int = 256) -> Iterator[np.ndarray]:
        return (self.read(clips[first : first + size]) for first in range(0, len(clips), size))


def _item(clip: StoredClip, view: View) -> str:
    return storage.fingerprint(clip.digest, view.times.tolist(), view.box, view.flip, view.colour)


def _halve(values: np.ndarray) -> np.ndarray:
    if not np.abs(values).max() <= np.finfo(np.float16).max:
        raise ZooError("The frozen network gave features that are NaN or out of range. Check its weights.")
    return values.astype(np.float16)
