"""Labels for video files, and events in long videos and cameras."""

import dataclasses
import math
import os
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal, NamedTuple, overload

import numpy as np

from zoo import hardware, registry, storage
from zoo.card import EventRule, ModelCard
from zoo.errors import ZooError, redact
from zoo.inference import scoring, streaming
from zoo.inference.clips import Clip, read_clip
from zoo.inference.cropping import Table, open_table
from zoo.inference.engine import Arrays, Engine, batch_of_one
from zoo.inference.events import Step


class Prediction(NamedTuple):
    label: str
    score: float


class Predictions(list[Prediction]):
    """Labels, best first. `unsure` says that the best score is below the card's `unsure_below`."""

    def __init__(self, predictions: Iterable[Prediction] = (), unsure: bool = False) -> None:
        super().__init__(predictions)
        self.unsure = unsure


class Attention(NamedTuple):
    """The second of a frame that the model saw, and its share of the decision."""

    time: float
    weight: float


class Explanation(NamedTuple):
    predictions: Predictions
    attention: list[Attention]


class Predictor:
    """A card joined to an engine, which runs the network.

    >>> zoo.load("gym").predict("clip.mp4", top_k=2)
    [Prediction(label='squat', score=0.93), Prediction(label='lunge', score=0.05)]

    Videos are cropped to the person as in training. If that was by a table, give these videos' as `boxes`.
    """

    def __init__(self, card: ModelCard, engine: Engine, version: registry.Version | None = None) -> None:
        self.card, self.engine, self.version = card, engine, version

    @property
    def classes(self) -> tuple[str, ...]:
        return self.card.classes

    @overload
    def predict(
        self,
        source: storage.PathLike,
        top_k: int = 5,
        *,
        attention: Literal[False] = False,
        boxes: Table = None,
    ) -> Predictions: ...

    @overload
    def predict(
        self, source: storage.PathLike, top_k: int = 5, *, attention: Literal[True], boxes: Table = None
    ) -> Explanation: ...

    def predict(
        self, source: storage.PathLike, top_k: int = 5, *, attention: bool = False, boxes: Table = None
    ) -> Predictions | Explanation:
        """The likeliest labels of a video file or a folder of frames, best first.

        A timed model gives the mean of its chunks' probabilities.

        >>> predictions, attention = zoo.load("office").predict("clip.mp4", attention=True)
        """
        self._check(top_k, attention)
        if self.card.task != "timed":
            return self._label(self._read(source, boxes), top_k, attention)
        total, count = np.zeros(len(self.classes)), 0
        for step in self.scores(source, boxes=boxes):
            total += step.probabilities
            count += 1
        return self._rank(total / count, top_k)

    def predict_many(
        self,
        sources: Iterable[storage.PathLike],
        top_k: int = 5,
        *,
        attention: bool = False,
        boxes: Table = None,
    ) -> Iterator[Predictions | Explanation | ZooError]:
        """Like `predict` for each, but decoding ahead. A video that cannot be read gives its error."""

        def finish(reading: Future[Clip]) -> Predictions | Explanation | ZooError:
            error = reading.exception()
            if isinstance(error, ZooError):
                return error
            return self._label(reading.result(), top_k, attention)

        _check_several("predict_many", sources)
        self._check(top_k, attention)
        table = open_table(self.card, boxes)
        if self.card.task == "timed":
            for source in sources:
                try:
                    yield self.predict(source, top_k, boxes=table)
                except ZooError as error:
                    yield error
            return
        with ThreadPoolExecutor(1) as reader:
            previous = None
            for source in sources:
                reading = reader.submit(self._read, source, table)
                if previous:
                    yield finish(previous)
                previous = reading
            if previous:
                yield finish(previous)

    def predict_views(
        self, sources: Iterable[storage.PathLike], top_k: int = 5, *, boxes: Table = None
    ) -> Predictions:
        """One action's labels from several cameras' videos of it: the mean of their probabilities.

        >>> zoo.load("lab").predict_views(["front.mp4", "side.mp4"])
        """
        _check_several("predict_views", sources)
        self._check(top_k)
        if self.card.task == "timed":
            raise ZooError("Views are fused by clip models, and this one is timed. Predict each video alone.")
        if not (sources := list(sources)):
            raise ZooError("predict_views got no video. Give one for each camera.")
        table = open_table(self.card, boxes)
        with ThreadPoolExecutor(hardware.cores()) as readers:
            clips = readers.map(lambda source: self.read(source, boxes=table), sources)
            logits = np.stack([self.engine(batch_of_one(clip))["logits"][0] for clip in clips])
        return self._rank(self.card.probabilities(logits).mean(0), top_k)

    def scores(self, source: storage.PathLike, *, boxes: Table = None) -> Generator[Step, None, None]:
        """Each class's probability for each chunk of a file, or for each window if this is a clip model.

        >>> np.stack([step.probabilities for step in zoo.load("door").scores("monday.mp4")])
        """
        _check_path(source)
        return scoring.score_file(self.card, self.engine, source, boxes=open_table(self.card, boxes))

    def stream(
        self,
        sources: streaming.Source | Iterable[streaming.Source],
        *,
        threshold: float | None = None,
        rule: EventRule | None = None,
        only: Iterable[str] | None = None,
        duration: float = math.inf,
        timeout: float = 5.0,
        stop: threading.Event | None = None,
        boxes: Table = None,
        summary: bool = False,
    ) -> streaming.Events:
        """The events in files, folders of frames, webcams and cameras' URLs, as they are found.

        >>> for event in zoo.load("door").stream(["rtsp://camera/1", 0]):
        ...     print(event.type, event.source, event.label)

        A file that cannot be read does not stop the others: the error is raised after they end.

        Args:
            threshold: the probability at which an event starts. The one at which it ends keeps its ratio.
            rule: takes the place of the card's.
            only: announce only these classes.
            duration: read only this many seconds of each source.
            timeout: the seconds of silence after which a camera is offline.
            stop: set it, from any thread, to end the open events and then the stream.
            summary: after the last event, give each source's `Summary`, whose `type` is `summary`.
        """
        rule = rule or self.card.events
        if threshold is not None:
            if not 0 < threshold <= 1:
                raise ZooError(f"threshold is {threshold}, but it must be above 0 and at most 1.")
            ratio = rule.end / rule.start if rule.start else 1
            rule = dataclasses.replace(rule, start=threshold, end=threshold * ratio)
        watcher = streaming.Watcher(self.card, self.engine, rule, only, duration, timeout, boxes, summary)
        return watcher.watch(sources, stop)

    def read(self, source: storage.PathLike, *, boxes: Table = None) -> Arrays:
        """Each input that a clip model sees of a video."""
        return self._read(source, boxes).inputs

    def _read(self, source: storage.PathLike, boxes: Table) -> Clip:
        _check_path(source)
        return read_clip(self.card, source, boxes)

    def _label(self, clip: Clip, top_k: int, attention: bool) -> Predictions | Explanation:
        outputs = self.engine(batch_of_one(clip.inputs))
        predictions = self._rank(self.card.probabilities(outputs["logits"][0]), top_k)
        if not attention:
            return predictions
        weights = zip(clip.times, outputs["attention"][0], strict=True)
        return Explanation(predictions, [Attention(float(time), float(weight)) for time, weight in weights])

    def _check(self, top_k: int, attention: bool = False) -> None:
        if top_k < 1:
            raise ZooError(f"top_k is {top_k}, but it must be 1 or more.")
        if attention and ("attention" not in self.card.extras or self.card.task == "timed"):
            raise ZooError(
                f"This {self.card.architecture} has no attention weights. Leave out --attention, or use a "
                "model that has them, such as resnet-lstm-attention."
            )

    def _rank(self, scores: np.ndarray, top_k: int) -> Predictions:
        best = np.argsort(-scores, kind="stable")[:top_k]
        ranked = [Prediction(self.classes[i], float(scores[i])) for i in best]
        return Predictions(ranked, unsure=ranked[0].score < self.card.unsure_below)


def _check_path(source: object) -> None:
    if not isinstance(source, str | os.PathLike):
        raise ZooError(f"Got a {type(source).__name__} for a video's path. For several, use predict_many.")


def _check_several(method: str, sources: object) -> None:
    if isinstance(sources, str | os.PathLike):
        raise ZooError(f"{method} takes a list of videos. For just {redact(sources)}, use predict.")
