"""Scores of clip classification, from logits."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import log_softmax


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


def full_scores(logits: np.ndarray, labels: Sequence[int], classes: Sequence[str]) -> dict[str, Any]:
    truth = np.asarray(labels)
    ranking = np.argsort(-logits, axis=1, kind="stable")
    correct = ranking[:, 0] == truth
    return {
        "videos": len(truth),
        **held_out_scores(logits, labels),
        "top5": float((ranking[:, :5] == truth[:, None]).any(1).mean()),
        "per_class": {classes[label]: float(correct[truth == label].mean()) for label in np.unique(truth)},
    }
