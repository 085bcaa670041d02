"""Each class's probability against time, under the true spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from zoo.card import CHUNK_SECONDS
from zoo.report.examination import Examination, TimedDetails
from zoo.report.plots import Axis, bands_path, clock, line_path, spread, ticked_axis
from zoo.report.verdicts import Verdicts

MOST = 6
MOST_LANES = 8
# Longer videos are cut, since no screen has the width for their chunks.
LONGEST_SECONDS = 180
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60)


@dataclass(frozen=True)
class Lane:
    name: str
    spans: str
    curve: str


@dataclass(frozen=True)
class Timeline:
    """`right` is the share of its chunks whose likeliest class is true."""

    video: str
    time: Axis
    right: float
    ambiguous: str
    lanes: Sequence[Lane]
    left_out: int


def timelines(examination: Examination, details: TimedDetails, verdicts: Verdicts) -> list[Timeline]:
    """A few stretches, from the worst to the best, of those where an action happens or is said to."""
    wrong, known = verdicts.wrong, verdicts.known
    eventful = known & ((verdicts.truth > 0) | (verdicts.said > 0))
    stretches = []
    for video, (offset, targets) in enumerate(zip(details.bounds, details.targets, strict=False)):
        pieces = int(np.ceil(len(targets) * CHUNK_SECONDS / LONGEST_SECONDS))
        for first, stop in pairwise(np.linspace(0, len(targets), pieces + 1).astype(int)):
            chunks = slice(offset + first, offset + stop)
            if eventful[chunks].any():
                stretches.append((1 - wrong[chunks].sum() / known[chunks].sum(), video, first, stop))
    stretches.sort()
    return [_timeline(examination, details, *stretches[place]) for place in spread(len(stretches), MOST)]


def _timeline(
    examination: Examination, details: TimedDetails, right: float, video: int, first: int, stop: int
) -> Timeline:
    card = examination.card
    targets, scores = details.targets[video][first:stop], details.probabilities[video][first:stop]
    presence = targets.sum(0) + (scores >= min(card.events.start, 0.5)).sum(0)
    presence += np.bincount(scores.argmax(1), minlength=len(presence))
    present = [number for number in np.argsort(-presence, kind="stable") if number and presence[number]]
    start, end = first * CHUNK_SECONDS, stop * CHUNK_SECONDS
    time = ticked_axis(start, end, next(step for step in _TICK_SECONDS if 6 * step >= end - start), clock)
    places = (np.arange(len(scores)) + 0.5) / len(scores)
    lanes = [
        Lane(
            card.classes[number],
            bands_path(targets[:, number]),
            line_path(places, scores[:, number].round(2)),
        )
        for number in sorted(present[:MOST_LANES])
    ]
    name = examination.clips[video].name
    return Timeline(name, time, right, bands_path(targets.sum(1) == 0), lanes, len(present) - len(lanes))
