"""Exact average precision, plain and calibrated."""

import numpy as np

from zoo.errors import ZooError


def average_precisions(targets: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's AP and calibrated AP against the rest, or NaN where it has no positives.

    Both arguments are (chunks, classes), and a target above 0 is a positive. Equal scores form one
    threshold, so the order of the chunks does not matter.
    """
    targets, scores = np.asarray(targets), np.asarray(scores)
    if scores.ndim != 2 or targets.shape != scores.shape:
        raise ZooError(
            f"The targets have shape {targets.shape} and the scores {scores.shape}. "
            "Give both as (chunks, classes)."
        )
    if np.isnan(scores).any():
        raise ZooError("Some scores are NaN, so they cannot be ranked. Train again with a lower rate.")
    results = np.full((2, scores.shape[1]), np.nan)
    for number, (target, score) in enumerate(zip(targets.T, scores.T, strict=True)):
        positive = target > 0
        if positive.any():
            results[:, number] = _one_class(score[positive], score[~positive])
    return results[0], results[1]


def _one_class(positives: np.ndarray, negatives: np.ndarray) -> tuple[float, float]:
    positives, negatives = np.sort(positives), np.sort(negatives)
    # How many of each score at least as much as each positive.
    true, false = (len(ranked) - np.searchsorted(ranked, positives) for ranked in (positives, negatives))
    balanced = false * (len(positives) / max(len(negatives), 1))
    return float(np.mean(true / (true + false))), float(np.mean(true / (true + balanced)))
