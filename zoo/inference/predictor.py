"""Labels for video files, and events in long videos and cameras."""

import dataclasses
import math
import os
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from zoo import registry, storage, video
from zoo.card import EventRule, ModelCard
from zoo.errors import ZooError, redact
from zoo.inference import scoring, streaming
from zoo.inference.engine import Arrays, Engine, batch_of_one, probabilities
from zoo.inference.events import Event, Step
from zoo.video import sampler, views
from zoo.video.reading import Playback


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
        """The likeliest labels of a video file or a folder of frames, best first.

        A timed model gives the mean of its chunks' probabilities.
        """
        _check_top_k(top_k)
        if self.card.task != "timed":
            return self._rank(self._classify(self.read(source)), top_k)
        total, count = np.zeros(len(self.classes)), 0
        for step in self.scores(source):
            total += step.probabilities
            count += 1
        return self._rank(total / count, top_k)

    def predict_many(
        self, sources: Iterable[storage.PathLike], top_k: int = 5
    ) -> Iterator[list[Prediction] | ZooError]:
        """Like `predict` for each, but decoding ahead. A video that cannot be read gives its error."""

        def finish(reading: Future[Arrays]) -> list[Prediction] | ZooError:
            error = reading.exception()
            if isinstance(error, ZooError):
                return error
            return self._rank(self._classify(reading.result()), top_k)

        if isinstance(sources, str):
            raise ZooError(f"predict_many takes a list of videos. For just {redact(sources)}, use predict.")
        _check_top_k(top_k)
        if self.card.task == "timed":
            for source in sources:
                try:
                    yield self.predict(source, top_k)
                except ZooError as error:
                    yield error
            return
        with ThreadPoolExecutor(1) as reader:
            previous = None
            for source in sources:
                reading = reader.submit(self.read, source)
                if previous:
                    yield finish(previous)
                previous = reading
            if previous:
                yield finish(previous)

    def scores(self, source: storage.PathLike) -> Generator[Step, None, None]:
        """Each class's probability for each chunk of a file, or for each window if this is a clip model.

        >>> np.stack([step.probabilities for step in zoo.load("door").scores("monday.mp4")])
        """
        _check_path(source)
        return scoring.score_file(self.card, self.engine, source)

    def stream(
        self,
        sources: streaming.Source | Iterable[streaming.Source],
        *,
        threshold: float | None = None,
        rule: EventRule | None = None,
        labels: Iterable[str] | None = None,
        duration: float = math.inf,
        timeout: float = 5.0,
        stop: threading.Event | None = None,
    ) -> Generator[Event, None, None]:
        """The events in files, folders of frames, webcams and cameras' URLs, as they are found.

        >>> for event in zoo.load("door").stream(["rtsp://camera/1", 0]):
        ...     print(event.type, event.source, event.label)

        A file that cannot be read does not stop the others: the error is raised after they end.

        Args:
            threshold: the probability at which an event starts. The one at which it ends keeps its ratio.
            rule: takes the place of the card's.
            labels: announce only these classes.
            duration: read only this many seconds of each source.
            timeout: the seconds of silence after which a camera is offline.
            stop: set it, from any thread, to end the open events and then the stream.
        """
        rule = rule or self.card.events
        if threshold is not None:
            if not 0 < threshold <= 1:
                raise ZooError(f"threshold is {threshold}, but it must be above 0 and at most 1.")
            ratio = rule.end / rule.start if rule.start else 1
            rule = dataclasses.replace(rule, start=threshold, end=threshold * ratio)
        watcher = streaming.Watcher(self.card, self.engine, rule, labels, duration, timeout)
        return watcher.watch(sources, stop)

    def read(self, source: storage.PathLike) -> Arrays:
        """Each input that a clip model sees of a video."""
        _check_path(source)
        spec = self.card.spec
        if self.card.flow:
            times = views.sample_times(spec, video.probe(source).duration)
            cutter = sampler.Sampler(self.card.inputs, times.tolist())
            arriving = Playback(source, spec.short_side, spec.max_rate)
            return sampler.stack(
                [*(each for frame in arriving for each in cutter.push(*frame)), *cutter.finish()]
            )
        frames = video.sample(
            source, lambda duration: views.sample_times(spec, duration), short_side=spec.short_side
        )
        return {name: views.crop_centre(frames, each) for name, each in self.card.inputs.items()}

    def _classify(self, clip: Arrays) -> np.ndarray:
        return probabilities(self.engine(batch_of_one(clip))["logits"][0])

    def _rank(self, scores: np.ndarray, top_k: int) -> list[Prediction]:
        return [
            Prediction(self.classes[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")[:top_k]
        ]


def _check_path(source: object) -> None:
    if not isinstance(source, str | os.PathLike):
        raise ZooError(f"Got a {type(source).__name__} for a video's path. For several, use predict_many.")


def _check_top_k(top_k: int) -> None:
    if top_k < 1:
        raise ZooError(f"top_k is {top_k}, but it must be 1 or more.")
