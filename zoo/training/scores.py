"""Scores of clip classification, from logits."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import log_softmax

from zoo.card import ModelCard
from zoo.training.intervals import Groups, group_numbers, interval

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


def full_scores(
    logits: np.ndarray, labels: Sequence[int], classes: Sequence[str], groups: Groups = None
) -> dict[str, Any]:
    truth = np.asarray(labels)
    ranking = np.argsort(-logits, axis=1, kind="stable")
    correct, among_five = ranking[:, 0] == truth, (ranking[:, :5] == truth[:, None]).any(1)
    numbers = group_numbers(groups, len(truth))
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
    sure_groups = group_numbers(groups, len(best))[sure].tolist()
    return {
        "unsure": float(np.mean(~sure)),
        "top1_when_sure": float(correct[sure].mean()) if sure.any() else None,
        "top1_when_sure_interval": interval(correct[sure], sure_groups) if sure.any() else None,
        "calibration_error": float(np.abs(np.bincount(bins, best - correct)).sum() / len(best)),
    }
