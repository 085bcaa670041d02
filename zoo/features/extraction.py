"""Frozen features of stored clips, each computed once."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import keras
import numpy as np
import tensorflow as tf

from zoo import storage
from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.exporters.graph import freeze
from zoo.exporters.running import GraphRunner, batch_size
from zoo.features.cache import Entry
from zoo.models.action_model import ActionModel
from zoo.progress import bar, log
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.video.views import View


class Features:
    """A network's named outputs, as they are now, for any view of any clip, kept in half precision."""

    def __init__(
        self, network: keras.Model, inputs: dict[str, InputSpec], precision: str, *, any_length: bool = False
    ) -> None:
        self._inputs, self._precision, self._any_length = inputs, precision, any_length
        self._graph = freeze(network, inputs, any_length=any_length)
        self.shapes = {
            name: tuple(tf.TensorShape(info.tensor_shape)[1:]) for name, info in self._graph.outputs.items()
        }
        specs = [(spec.shape, spec.flow) for spec in inputs.values()]
        self.key = storage.fingerprint(self._graph.digest(), specs, precision)
        self._entry = Entry(self.key)
        storage.hold(self._entry.folder, self)

    @classmethod
    def of_tap(cls, model: ActionModel, tap: str) -> "Features":
        before = model.before(tap)
        network = keras.Model(before.input, {tap: before.output})
        return cls(network, model.inputs_of(tap), model.precision, any_length=model.card.task == "timed")

    def compute(self, looks: Sequence[pipeline.Look]) -> None:
        """Fill in what the cache lacks."""
        if missing := {item: look for look in looks if (item := _item(*look)) not in self._entry}:
            # Workers that share a cache want the same views at the same time, and one can do it for all.
            with storage.exclusive(self._entry.folder):
                self._fill({item: look for item, look in missing.items() if item not in self._entry})

    def _fill(self, missing: dict[str, pipeline.Look]) -> None:
        if not missing:
            return
        size = sum(
            2 * math.prod(side or len(view.times) for side in shape)
            for _, view in missing.values()
            for shape in self.shapes.values()
        )
        log.info(f"Caching the features of {len(missing)} views: {storage.readable_size(size)}.")
        self._entry.reserve(size)
        runner = GraphRunner(self._graph, self._precision)
        items, looks = iter(missing), list(missing.values())
        with bar(None, "Features", total=len(missing), unit="view") as progress:
            for batch in pipeline.batches(looks, self._inputs, batch_size(), any_length=self._any_length):
                outputs = runner(batch)
                for values in zip(*outputs.values(), strict=True):
                    self._entry.write(next(items), dict(zip(outputs, map(_halve, values), strict=True)))
                    progress.update()

    def read(self, clip: StoredClip, view: View) -> dict[str, np.ndarray]:
        return self._entry.read(_item(clip, view))


class TapValues(Protocol):
    """One tap's values for each clip."""

    shape: tuple[int, ...]

    def compute(self, clips: Sequence[StoredClip]) -> None: ...

    def read(self, clips: Sequence[StoredClip]) -> np.ndarray: ...


class CentreFeatures:
    """One tap's values for the test view of each clip. `views` has them for any other."""

    def __init__(self, model: ActionModel, tap: str) -> None:
        self._tap, self._spec = tap, model.spec
        self.views = Features.of_tap(model, tap)
        self.shape = self.views.shapes[tap]

    def compute(self, clips: Sequence[StoredClip]) -> None:
        self.views.compute(pipeline.centre_looks(clips, self._spec))

    def read(self, clips: Sequence[StoredClip]) -> np.ndarray:
        looks = pipeline.centre_looks(clips, self._spec)
        return np.array([self.views.read(*look)[self._tap] for look in looks], np.float32)


FeaturesOf = Callable[[str], CentreFeatures]


def read_taps(
    features: Mapping[str, TapValues], clips: Sequence[StoredClip], size: int = 256
) -> Iterator[dict[str, np.ndarray]]:
    """Batches of several taps' values."""
    for first in range(0, len(clips), size):
        yield {tap: each.read(clips[first : first + size]) for tap, each in features.items()}


def mean_of_steps(values: np.ndarray) -> np.ndarray:
    """Average the axes between clips and channels."""
    return values.reshape(len(values), -1, values.shape[-1]).mean(1)


def _item(clip: StoredClip, view: View) -> str:
    return storage.fingerprint(clip.digest, view.times.tolist(), view.box, view.flip, view.colour)


def _halve(values: np.ndarray) -> np.ndarray:
    if not np.abs(values).max() <= np.finfo(np.float16).max:
        raise ZooError("The frozen network gave features that are NaN or out of range. Check its weights.")
    return values.astype(np.float16)
