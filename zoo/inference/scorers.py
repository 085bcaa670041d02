"""Moments of a video to steps of probabilities: with carried state, or through a sliding window."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from itertools import count

import numpy as np

from zoo.card import CHUNK_SECONDS, STATE, ModelCard
from zoo.inference.engine import Arrays, Engine, batch_of_one
from zoo.inference.events import Step
from zoo.video import chunks, sampler

CHUNKS_PER_CALL = 8
WINDOW_HOP = 0.5  # seconds


class Scorer(ABC):
    """Scores one source, whose time it cuts into equal cells with a moment in each.

    Attributes:
        cell: a cell's seconds.
        pending: how many steps `flush` would cover.
        batch: how many of those are worth a call to the engine.
    """

    cell: float
    batch: int

    def __init__(self, card: ModelCard, engine: Engine) -> None:
        self.card, self.engine = card, engine
        self.pending = self._cells = 0

    def begin(self, seconds: float = 0.0) -> Iterator[float]:
        """Go on from the first cell that starts at `seconds` or later. Gives the moments' times."""
        self.pending, self._cells = 0, math.ceil(seconds / self.cell)
        return map(self._moment, count(self._cells))

    def add(self, moment: sampler.Moment) -> None:
        self._cells += 1

    @abstractmethod
    def flush(self) -> list[Step]:
        """Score what is pending."""

    @abstractmethod
    def horizon(self, duration: float) -> float:
        """The second before which a video of this duration has moments."""

    def finish(self) -> list[Step]:
        """Score what is left of a file."""
        return self.flush()

    @abstractmethod
    def _moment(self, cell: int) -> float: ...


class ChunkScorer(Scorer):
    """For a timed model. Its state lasts as long as this object."""

    cell, batch = CHUNK_SECONDS, CHUNKS_PER_CALL

    def __init__(self, card: ModelCard, engine: Engine) -> None:
        super().__init__(card, engine)
        self._moments: deque[sampler.Moment] = deque()
        self._state: Arrays = {}

    def add(self, moment: sampler.Moment) -> None:
        super().add(moment)
        self._moments.append(moment)
        self.pending += 1

    def flush(self) -> list[Step]:
        if not self.pending:
            return []
        outputs = self.engine({**batch_of_one(sampler.stack(self._moments)), **self._state})
        self._state = {STATE: outputs[STATE]} if self.card.state else {}
        scores = enumerate(self.card.probabilities(outputs["logits"][0]), self._cells - self.pending)
        self._moments.clear()
        self.pending = 0
        return [Step(chunk * self.cell, (chunk + 1) * self.cell, row) for chunk, row in scores]

    def horizon(self, duration: float) -> float:
        return chunks.chunk_count(duration) * self.cell

    def _moment(self, cell: int) -> float:
        return float(chunks.chunk_moments(cell, 1)[0])


class WindowScorer(Scorer):
    """For a clip model. If several windows are pending, the newest stands for them all."""

    batch = 1

    def __init__(self, card: ModelCard, engine: Engine) -> None:
        super().__init__(card, engine)
        self._frames = card.spec.frames
        self.cell = card.spec.interval or card.window / self._frames
        self._hop = max(round(WINDOW_HOP / self.cell), 1)
        self._window: deque[sampler.Moment] = deque(maxlen=self._frames)
        self._due, self._scored, self._end = self._frames, 0, 0.0

    def begin(self, seconds: float = 0.0) -> Iterator[float]:
        times = super().begin(seconds)
        self._window.clear()  # a window with a hole in it would show a jump that never happened
        self._due, self._scored, self._end = self._cells + self._frames, self._cells, self._cells * self.cell
        return times

    def add(self, moment: sampler.Moment) -> None:
        super().add(moment)
        self._window.append(moment)
        if self._cells == self._due:
            self._due += self._hop
            self.pending += 1

    def flush(self) -> list[Step]:
        return [self._score()] if self.pending else []

    def finish(self) -> list[Step]:
        return [self._score()] if self._cells > self._scored else []

    def horizon(self, duration: float) -> float:
        # As in `predict`, a short video is padded if the model has a frame rate, and else stretched.
        return max(duration, self.cell * (self._frames if self.card.spec.interval else 1))

    def _score(self) -> Step:
        places = (np.arange(self._frames) + 0.5) * len(self._window) / self._frames
        clip = sampler.stack(self._window[int(place)] for place in places)
        scores = self.card.probabilities(self.engine(batch_of_one(clip))["logits"][0])
        centre = self._cells - len(self._window) / 2
        start, self._end = self._end, (centre + min(self._hop, self._frames) / 2) * self.cell
        self.pending, self._scored = 0, self._cells
        return Step(start, self._end, scores)

    def _moment(self, cell: int) -> float:
        return (cell + 0.5) * self.cell


def scorer_for(card: ModelCard, engine: Engine) -> Scorer:
    return ChunkScorer(card, engine) if card.task == "timed" else WindowScorer(card, engine)
