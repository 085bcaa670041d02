"""What an operator asks of a detector: the events it finds, its false alarms and its delay.

Ambiguous time is cut out first. An alarm then finds the first true event of its class that it overlaps, if
it was announced at most `SLACK` early and half of it or more lies within `SLACK` of that class's events.
An event is found once, so flicker makes false alarms, and an endless alarm finds one event at most.
Every other alarm is false, unless most of it was in ambiguous time.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from zoo.card import CHUNK_SECONDS, EventRule
from zoo.converters.listing import Span
from zoo.errors import ZooError, some
from zoo.inference.events import Hysteresis

SLACK = 2.0  # seconds; people note times roughly
_TINY = 1e-6  # seconds; less is rounding error


class TimedScores(NamedTuple):
    """One video's probabilities, (chunks, classes) with background in column 0, and its true spans."""

    probabilities: np.ndarray
    spans: Sequence[Span]


class Tally(NamedTuple):
    """How several rules did on the same videos."""

    events: int
    seconds: float  # of video that is not ambiguous
    false_alarms: np.ndarray  # for each rule
    finders: np.ndarray  # for each find, the number of its rule
    delays: np.ndarray  # for each find


class _Alarms(NamedTuple):
    """One class's alarms in one video, in order of rule and then of time."""

    rule: np.ndarray
    start: np.ndarray
    announced: np.ndarray
    end: np.ndarray


def event_scores(videos: Sequence[TimedScores], classes: Sequence[str], rule: EventRule) -> dict[str, Any]:
    """The true `events`, the share `events_found`, `false_alarms_per_hour` and the median `delay`.

    The delay runs from a true start to the end of the chunk that confirmed it. A figure with nothing to
    measure is None.
    """
    counts = tally(videos, classes, [rule])
    hours = counts.seconds / 3600
    return {
        "events": counts.events,
        "events_found": len(counts.delays) / counts.events if counts.events else None,
        "false_alarms_per_hour": int(counts.false_alarms[0]) / hours if hours else None,
        "delay": float(np.median(counts.delays)) if len(counts.delays) else None,
    }


def tally(videos: Sequence[TimedScores], classes: Sequence[str], rules: Sequence[EventRule]) -> Tally:
    """Score all the rules in one pass over the videos."""
    events, seconds, false_alarms = 0, 0.0, np.zeros(len(rules), int)
    finders, delays = [np.zeros(0, int)], [np.zeros(0)]
    for video in videos:
        _check(video, classes)
        duration = len(video.probabilities) * CHUNK_SECONDS
        times: dict[str | None, list[tuple[float, float]]] = {label: [] for label in (None, *classes)}
        for span in video.spans:
            times[span.label].append((max(span.start, 0), min(span.end, duration)))
        ambiguous = _merged(times[None])
        seconds += duration - float(np.diff(ambiguous).sum())
        for label, alarms in zip(classes[1:], _alarms(video.probabilities[:, 1:], rules), strict=True):
            if not times[label] and not len(alarms.rule):
                continue
            count, finds, lateness, false = _match(alarms, _merged(times[label]), ambiguous)
            events += count
            false_alarms += np.bincount(alarms.rule[false], minlength=len(rules))
            finders.append(alarms.rule[finds])
            delays.append(lateness)
    return Tally(events, seconds, false_alarms, np.concatenate(finders), np.concatenate(delays))


def _check(video: TimedScores, classes: Sequence[str]) -> None:
    if video.probabilities.shape[1:] != (len(classes),) or not np.isfinite(video.probabilities).all():
        raise ZooError(
            f"A video's probabilities, of shape {video.probabilities.shape}, must be finite and have a "
            f"column for each of {len(classes)} classes. Check the model's output."
        )
    if strangers := {span.label for span in video.spans if span.label is not None} - set(classes):
        raise ZooError(
            f"The spans have classes that the model lacks: {some(sorted(strangers))}. "
            f"Rename them to match {some(classes)}."
        )


def _alarms(probabilities: np.ndarray, rules: Sequence[EventRule]) -> Iterable[_Alarms]:
    """For each class, the events that a stream would announce."""
    chunks, classes = probabilities.shape
    probabilities = probabilities.astype(np.float64)
    # Most classes never come near a threshold in one video.
    live = np.flatnonzero(probabilities.max(0, initial=0) >= min(rule.start for rule in rules))
    hysteresis = Hysteresis(rules, len(live))
    flips = [hysteresis.advance(row).astype(np.int32) for row in probabilities[:, live]]
    confirm, release = np.array([(rule.confirm, rule.release) for rule in rules]).T

    # What is still open ends when it would if the probability stayed at nothing.
    unfinished = np.flatnonzero(hysteresis.open).astype(np.int32)
    waits = (release[:, None] - 1 - hysteresis.streak).take(unfinished)
    steps = np.concatenate([np.repeat(np.arange(chunks), [len(each) for each in flips]), chunks + waits])
    rule, column = np.divmod(np.concatenate([*flips, unfinished]), max(len(live), 1))

    # Sorted by class and rule, flips alternate between a start and its end. Short keys sort in linear time.
    keys = (column * len(rules) + rule).astype(np.min_scalar_type(hysteresis.open.size))
    order = np.argsort(keys, kind="stable")
    starts, ends = order[::2], order[1::2]
    rule, announced = rule[starts], steps[starts] + 1
    moments = (
        np.stack([announced - confirm[rule], announced, steps[ends] + 1 - release[rule]]) * CHUNK_SECONDS
    )
    bounds = np.searchsorted(live[column[starts]], np.arange(classes + 1))
    return (_Alarms(rule[a:b], *moments[:, a:b]) for a, b in pairwise(bounds))


def _match(
    alarms: _Alarms, truth: np.ndarray, ambiguous: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """The number of true events, the alarms that find one, their delays, and which alarms are false."""
    start, announced, end, events = (
        times - _covered(ambiguous, times) for times in (alarms.start, alarms.announced, alarms.end, truth)
    )
    visible = events[:, 1] - events[:, 0] > _TINY
    truth, events = truth[visible], events[visible]

    target = np.searchsorted(events[:, 1], start + _TINY)
    target_start = np.append(events[:, 0], np.inf)[target]
    near = _merged((first - SLACK, last + SLACK) for first, last in events)
    fitting = np.flatnonzero(
        (end - np.maximum(start, target_start) > _TINY)
        & (announced >= target_start - SLACK)
        & (2 * (_covered(near, end) - _covered(near, start)) >= end - start - _TINY)
    )
    _, firsts = np.unique(alarms.rule[fitting] * len(events) + target[fitting], return_index=True)
    finds = fitting[firsts]
    false = 2 * (end - start) >= alarms.end - alarms.start - _TINY
    false[finds] = False
    return len(events), finds, np.maximum(alarms.announced[finds] - truth[target[finds], 0], 0), false


def _merged(intervals: Iterable[tuple[float, float]]) -> np.ndarray:
    """Their union, as sorted rows of (start, end)."""
    union: list[list[float]] = []
    for start, end in sorted(each for each in intervals if each[0] < each[1]):
        if union and start <= union[-1][1] + _TINY:
            union[-1][1] = max(union[-1][1], end)
        else:
            union.append([start, end])
    return np.array(union, np.float64).reshape(-1, 2)


def _covered(intervals: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The seconds of `intervals` that lie before each time."""
    if not len(intervals):
        return np.zeros_like(times)
    totals = np.concatenate([[0], np.cumsum(np.diff(intervals))])
    return np.interp(times, intervals.ravel(), np.repeat(totals, 2)[1:-1])
