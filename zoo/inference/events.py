"""Turn class probabilities, step by step, into events that start and end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo.card import EventRule
from zoo.errors import ZooError


class Event(NamedTuple):
    """The `start` or `end` of an action, or news of a source.

    Attributes:
        start, end: seconds into the source. A `start` event has no end yet.
        score: the mean probability from the action's start to its end, or to its announcement.
        time: when a live source showed it, as UTC in ISO 8601.
    """

    type: str
    source: str
    label: str | None
    start: float
    end: float | None
    score: float | None
    time: str | None = None


class Step(NamedTuple):
    """Each class's probability from `start` to `end`, in seconds."""

    start: float
    end: float
    probabilities: np.ndarray


class Hysteresis:
    """Which classes have an open event, under each of several rules.

    Attributes:
        open: (rules, classes).
        streak: for how many steps in a row the probability has spoken against `open`.
    """

    def __init__(self, rules: Sequence[EventRule], classes: int) -> None:
        for rule in rules:
            if not (0 <= rule.end <= rule.start <= 1 and min(rule.confirm, rule.release) >= 1):
                raise ZooError(
                    f"{rule} cannot make events. Choose thresholds with 0 <= end <= start <= 1, "
                    "and 1 or more for confirm and release."
                )
        self._thresholds = np.array([(rule.start, rule.end) for rule in rules], np.float64)
        self._patiences = np.array([(rule.confirm, rule.release) for rule in rules], np.int32)
        self._threshold = np.repeat(self._thresholds[:, :1], classes, axis=1)
        self._patience = np.repeat(self._patiences[:, :1], classes, axis=1)
        self.open = np.zeros((len(rules), classes), bool)
        self.streak = np.zeros((len(rules), classes), np.int32)

    def advance(self, probabilities: np.ndarray) -> np.ndarray:
        """Take one step. Returns the flat indices into `open` that it flipped."""
        self.streak += 1
        self.streak *= (probabilities >= self._threshold) != self.open
        flipped = (self.streak >= self._patience).ravel().nonzero()[0]
        if len(flipped):
            opened = ~self.open.take(flipped)
            setting = flipped // self.open.shape[1] * 2 + opened
            self.open.put(flipped, opened)
            self.streak.put(flipped, 0)
            self._threshold.put(flipped, self._thresholds.take(setting))
            self._patience.put(flipped, self._patiences.take(setting))
        return flipped


class EventDetector:
    """Announces when each class starts and ends in one source, with constant work for each step.

    Example:
        detector = EventDetector(card.classes, card.events, "door.mp4", background=0)
        events = [event for step in steps for event in detector.update(step)] + detector.close()
    """

    def __init__(
        self, classes: Sequence[str], rule: EventRule, source: str = "", background: int | None = None
    ) -> None:
        if background is not None and not 0 <= background < len(classes):
            raise ZooError(f"background is {background}, but it must be None or 0 to {len(classes) - 1}.")
        self.classes, self.rule, self.source = tuple(classes), rule, source
        self._actions = np.array([each for each in range(len(classes)) if each != background], int)
        self._reset()

    def _reset(self) -> None:
        count = len(self._actions)
        self._hysteresis = Hysteresis([self.rule], count)
        self._start, self._end, self._score = np.zeros(count), np.zeros(count), np.zeros(count)
        self._total, self._steps = np.zeros(count), np.zeros(count)
        self._announced_end = np.full(count, -np.inf)

    def update(self, step: Step) -> list[Event]:
        """The events that this step settles, with ends before starts."""
        probabilities = np.asarray(step.probabilities, np.float64)
        if probabilities.shape != (len(self.classes),) or not np.isfinite(probabilities).all():
            raise ZooError(
                f"The step at {step.start:g} s of {self.source or 'the source'} must have one finite "
                f"probability for each of {len(self.classes)} classes. Check the model's output."
            )
        probabilities = probabilities[self._actions]
        is_open, streak = self._hysteresis.open[0], self._hysteresis.streak[0]

        idle = ~is_open & (streak == 0)
        # Sliding windows overlap, but one class's events must not.
        self._start[idle] = np.maximum(step.start, self._announced_end[idle])
        self._total = np.where(idle, 0, self._total) + probabilities
        self._steps = np.where(idle, 0, self._steps) + 1

        flipped = self._hysteresis.advance(probabilities)
        active = is_open & (streak == 0)
        self._end[active] = step.end
        self._score[active] = self._total[active] / self._steps[active]

        ended, started = flipped[~is_open[flipped]], flipped[is_open[flipped]]
        self._announced_end[ended] = self._end[ended]
        return self._events("end", ended) + self._events("start", started)

    def close(self) -> list[Event]:
        """End whatever is open at its last active step, and begin afresh."""
        events = self._events("end", np.flatnonzero(self._hysteresis.open))
        self._reset()
        return events

    def _events(self, kind: str, actions: np.ndarray) -> list[Event]:
        return [
            Event(
                kind,
                self.source,
                self.classes[self._actions[action]],
                float(self._start[action]),
                float(self._end[action]) if kind == "end" else None,
                float(self._score[action]),
            )
            for action in actions
        ]
