"""Scores of clip classification, from logits."""

import collections
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.special import log_softmax, ndtri, stdtrit

from zoo.card import ModelCard

# For each clip, the video or person that it came from, or None if it stands alone.
Groups = Sequence[Hashable | None] | None
_UPPER = 0.975  # of a 95% interval
_BINS = 10


def balancing_weights(labels: Sequence[int]) -> np.ndarray:
    """Weights with a mean of one that give each class the same total."""
    counts = collections.Counter(labels)
    return np.array([len(labels) / len(counts) / counts[label] for label in labels], np.float32)


def held_out_scores(logits: np.ndarray, labels: Sequence[int]) -> dict[str, float]:
    """What training chooses by. The loss and `mean_class_accuracy` weigh every class alike."""
    weights = balancing_weights(labels)
    correct = logits.argmax(1) == labels
    losses = -log_softmax(logits.astype(float), 1)[np.arange(len(labels)), labels]
    return {
        "top1": float(correct.mean()),
        "mean_class_accuracy": float(np.average(correct, weights=weights)),
        "loss": float(np.average(losses, weights=weights)),
    }


def merit(scores: dict[str, float], by_loss: bool = False) -> tuple[float, float]:
    """Greater is better: accuracy or mAP first, and the loss between equals."""
    if by_loss:
        return -scores["loss"], 0
    return round(scores["map" if "map" in scores else "mean_class_accuracy"], 6), -scores["loss"]


def interval(
    correct: Sequence[bool] | np.ndarray, groups: Groups = None, weights: np.ndarray | None = None
) -> list[float]:
    """The 95% Wilson interval of an accuracy, as [low, high].

    Clips of one group tend to be right or wrong together, so they count for fewer: the design effect.
    """
    hits = np.asarray(correct, float)
    if not len(hits):
        return [0.0, 1.0]
    shares = np.full(len(hits), 1 / len(hits)) if weights is None else weights / np.sum(weights, dtype=float)
    accuracy = float(np.average(hits, weights=weights))
    z = ndtri(_UPPER)
    spread = z**2 / _effective_count(hits - accuracy, accuracy, shares, _group_numbers(groups, len(hits)))
    centre = (accuracy + spread / 2) / (1 + spread)
    half = np.sqrt(spread * accuracy * (1 - accuracy) + spread**2 / 4) / (1 + spread)
    return [float(np.clip(centre - half, 0, accuracy)), float(np.clip(centre + half, accuracy, 1))]


def full_scores(
    logits: np.ndarray, labels: Sequence[int], classes: Sequence[str], groups: Groups = None
) -> dict[str, Any]:
    truth = np.asarray(labels)
    ranking = np.argsort(-logits, axis=1, kind="stable")
    correct, among_five = ranking[:, 0] == truth, (ranking[:, :5] == truth[:, None]).any(1)
    numbers = _group_numbers(groups, len(truth))
    first = interval(correct, groups)
    members = {classes[label]: truth == label for label in np.unique(truth)}
    return {
        "videos": len(truth),
        **held_out_scores(logits, labels),
        "top5": float(among_five.mean()),
        "per_class": {name: float(correct[own].mean()) for name, own in members.items()},
        "top1_interval": first,
        # With few groups, a perfect score has a wide interval. Top-5 is still no lower than top-1.
        "top5_interval": list(map(max, first, interval(among_five, groups))),
        "mean_class_accuracy_interval": interval(correct, groups, balancing_weights(labels)),
        "per_class_intervals": {
            name: interval(correct[own], numbers[own].tolist()) for name, own in members.items()
        },
    }


def confidence_scores(
    probabilities: np.ndarray, labels: Sequence[int], card: ModelCard, groups: Groups = None
) -> dict[str, Any]:
    """How far calibrated (clips, classes) probabilities can be believed.

    `calibration_error` is the gap between score and accuracy in ten equal bins of the best score, averaged
    over the clips.
    """
    best, correct = probabilities.max(1), probabilities.argmax(1) == np.asarray(labels)
    sure = best >= card.unsure_below
    bins = np.minimum((best * _BINS).astype(int), _BINS - 1)
    sure_groups = _group_numbers(groups, len(best))[sure].tolist()
    return {
        "unsure": float(np.mean(~sure)),
        "top1_when_sure": float(correct[sure].mean()) if sure.any() else None,
        "top1_when_sure_interval": interval(correct[sure], sure_groups) if sure.any() else None,
        "calibration_error": float(np.abs(np.bincount(bins, best - correct)).sum() / len(best)),
    }


def _group_numbers(groups: Groups, count: int) -> np.ndarray:
    """From 0, with no gaps. A clip with no group has a number of its own."""
    if groups is None:
        return np.arange(count)
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(object() if g is None else g, len(numbers)) for g in groups])


def _effective_count(errors: np.ndarray, accuracy: float, shares: np.ndarray, groups: np.ndarray) -> float:
    """How many independent clips would tell as much: at least one for each group, and at most all."""
    fewest, most = 1 / np.sum(np.bincount(groups, shares) ** 2), 1 / np.sum(shares**2)
    count = groups.max() + 1
    if count < 2 or not errors.any():  # nothing shows how alike a group's clips are, so assume the worst
        return fewest
    variance = np.sum(np.bincount(groups, shares * errors) ** 2) * count / (count - 1)
    # A variance from few groups is itself uncertain, which Student's t allows for.
    doubt = (ndtri(_UPPER) / stdtrit(count - 1, _UPPER)) ** 2
    measured = accuracy * (1 - accuracy) / variance if variance else most
    return max(fewest, min(measured, most) * doubt)
