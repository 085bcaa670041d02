"""Choose, on validation data, when probabilities make an event."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from zoo.card import EventRule
from zoo.errors import ZooError
from zoo.training.event_scores import TimedScores, tally

# Overlapping actions share the softmax's probability, so starts reach well below a half.
_STARTS = (0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_END_SHARES = (0.3, 0.6, 0.9)
_CONFIRMS = (1, 2, 4, 6)
_RELEASES = (1, 2, 4, 8)
_GRID = (_STARTS, _END_SHARES, _CONFIRMS, _RELEASES)
# Scores this close to the best count as equal to it.
_TIE = 0.005
# A window that straddles an action's edge is less sure than a trimmed clip.
_HIGHEST_CLIP_START = 0.85


def choose_rule(videos: Sequence[TimedScores], classes: Sequence[str]) -> EventRule:
    """The rule with the best event F1, or the default if there is no true event.

    Half of a rule's score is its neighbours' mean F1, so a plateau beats a lucky spike. Ties go to the
    rule nearest the default, then to the shorter delay.
    """
    rules = [
        EventRule(start, round(start * share, 3), confirm, release)
        for start, share, confirm, release in itertools.product(*_GRID)
    ]
    counts = tally(videos, classes, rules)
    if not counts.events:
        return EventRule()
    found = np.bincount(counts.finders, minlength=len(rules))
    f1 = (2 * found / (found + counts.false_alarms + counts.events)).reshape([len(axis) for axis in _GRID])
    neighbours = [ndimage.convolve1d(f1, [0.5, 0, 0.5], axis, mode="nearest") for axis in range(f1.ndim)]
    scores = ((f1 + np.mean(neighbours, axis=0)) / 2).ravel()

    places = np.indices(f1.shape).reshape(f1.ndim, -1).T
    distances = np.abs(places - places[rules.index(EventRule())]).sum(1)
    delays = np.bincount(counts.finders, counts.delays, len(rules)) / np.maximum(found, 1)
    best = np.flatnonzero(scores >= scores.max() * (1 - _TIE))
    return rules[min(best, key=lambda number: (distances[number], delays[number]))]


def choose_clip_rule(probabilities: np.ndarray, labels: Sequence[int] | np.ndarray) -> EventRule:
    """The rule for a clip model's sliding window, from validation clips' (clips, classes) probabilities.

    Such a model has no background class, and no clip shows how it behaves when nothing happens. So the
    start is well above chance: the highest with the best F0.5, which puts precision before recall.
    """
    probabilities, labels = np.asarray(probabilities), np.asarray(labels)
    if probabilities.ndim != 2 or labels.shape != probabilities.shape[:1]:
        raise ZooError(
            f"The probabilities have shape {probabilities.shape} and the labels {labels.shape}. "
            "Give (clips, classes) and one class number for each clip."
        )
    classes = probabilities.shape[1]
    if not np.isin(labels, np.arange(classes)).all() or not np.isfinite(probabilities).all():
        raise ZooError(f"Give finite probabilities, and labels from 0 to {classes - 1}.")
    if classes < 2:
        return EventRule()
    chance = 1 / classes
    starts = np.linspace(chance + (1 - chance) / 4, _HIGHEST_CLIP_START, 25)
    of_label = probabilities[np.arange(len(labels)), labels.astype(int)]
    right, announced = (
        np.array([np.count_nonzero(values >= start) for start in starts])
        for values in (of_label, probabilities)
    )
    start = (1 + chance) / 2
    if right.any():
        scores = right / (announced + len(labels) / 4)
        start = float(starts[scores >= scores.max() * (1 - _TIE)].max())
    # Above chance, so that events end, and high enough that the start of another class ends this one.
    end = min(start, max((start + chance) / 2, 1 - start))
    return EventRule(round(start, 3), round(end, 3))
