"""Labels for video files."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from zoo import registry, storage, video
from zoo.card import ModelCard
from zoo.errors import ZooError
from zoo.inference.engine import Arrays, Engine, probabilities
from zoo.video import sampler, views


class Prediction(NamedTuple):
    label: str
    score: float


class Predictor:
    """A card joined to an engine, which runs the network.

    >>> zoo.load("gym").predict("clip.mp4", top_k=2)
    [Prediction(label='squat', score=0.93), Prediction(label='lunge', score=0.05)]
    """

    def __init__(self, card: ModelCard, engine: Engine, version: registry.Version | None = None) -> None:
        self.card, self.engine, self.version = card, engine, version

    @property
    def classes(self) -> tuple[str, ...]:
        return self.card.classes

    def predict(self, source: storage.PathLike, top_k: int = 5) -> list[Prediction]:
        """The likeliest labels of a video file or a folder of frames, best first."""
        return self._rank(self.read(source), top_k)

    def predict_many(
        self, sources: Iterable[storage.PathLike], top_k: int = 5
    ) -> Iterator[list[Prediction] | ZooError]:
        """Like `predict` for each, but decoding ahead. A video that cannot be read gives its error."""

        def finish(reading: Future[Arrays]) -> list[Prediction] | ZooError:
            error = reading.exception()
            return error if isinstance(error, ZooError) else self._rank(reading.result(), top_k)

        if isinstance(sources, str):
            raise ZooError(f"predict_many takes a list of videos. For just {sources}, use predict.")
        with ThreadPoolExecutor(1) as reader:
            previous = None
            for source in sources:
                reading = reader.submit(self.read, source)
                if previous:
                    yield finish(previous)
                previous = reading
            if previous:
                yield finish(previous)

    def read(self, source: storage.PathLike) -> Arrays:
        """Each input that the network sees of a video."""
        if not isinstance(source, str | os.PathLike):
            raise ZooError(
                f"Got a {type(source).__name__} for a video's path. For several, use predict_many."
            )
        spec = self.card.spec
        if self.card.flow:
            times = views.sample_times(spec, video.probe(source).duration)
            cutter = sampler.Sampler(self.card.inputs, times.tolist())
            arriving = video.frames(source, short_side=spec.short_side, max_rate=spec.max_rate)
            return sampler.stack(
                [*(each for frame in arriving for each in cutter.push(*frame)), *cutter.finish()]
            )
        frames = video.sample(
            source, lambda duration: views.sample_times(spec, duration), short_side=spec.short_side
        )
        return {name: views.crop_centre(frames, each) for name, each in self.card.inputs.items()}

    def _rank(self, clip: Arrays, top_k: int) -> list[Prediction]:
        if top_k < 1:
            raise ZooError(f"top_k is {top_k}, but it must be 1 or more.")
        scores = probabilities(
            self.engine({name: frames[None] for name, frames in clip.items()})["logits"][0]
        )
        return [
            Prediction(self.classes[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")[:top_k]
        ]


def load(model: storage.PathLike, precision: str = "auto") -> Predictor:
    """Open a model for prediction: `gym`, `gym:3`, the path of a version, or a pretrained one such as `i3d`.

    A version runs from its SavedModel, so it needs none of the code that built the network.
    """
    from zoo.exporters import graph, saved_model
    from zoo.models import assembly, catalogue

    name, _, weights = str(model).partition(":")
    if not registry.exists(model) and catalogue.own_classes(name):
        built = assembly.build(name, weights=weights or "default", precision=precision)
        return Predictor(
            built.card, graph.GraphRunner(graph.freeze(built.blueprint.network, built.card.inputs), precision)
        )
    version = registry.find(model)
    return Predictor(version.card, graph.GraphRunner(saved_model.read(version.path), precision), version)
