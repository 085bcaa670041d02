"""95% intervals of mAP and mcAP, by drawing the scored videos again with replacement."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.card import CHUNK_SECONDS
from zoo.records.manifest import StoredClip
from zoo.report.examination import TimedDetails

DRAWS = 500
# Fewer videos than this are cut into stretches to draw from, and fewer stretches give no interval.
LEAST_UNITS = 5
STRETCH_SECONDS = 30
# Counting chunks between a few thresholds spares each draw a pass over all of them.
_THRESHOLDS = 64


def map_intervals(
    clips: Sequence[StoredClip], details: TimedDetails, metrics: dict[str, Any]
) -> dict[str, list[float] | None]:
    targets, scores = np.concatenate(details.targets), np.concatenate(details.probabilities)
    known = targets.any(1)
    kinds, units = np.unique(
        _units(clips, [len(each) for each in details.targets])[known], return_inverse=True
    )
    if len(kinds) < LEAST_UNITS or metrics["map"] is None:
        return {"map_interval": None, "mcap_interval": None}
    repeats = np.random.default_rng(0).multinomial(len(kinds), np.full(len(kinds), 1 / len(kinds)), DRAWS + 1)
    repeats[0] = 1  # the data as it is, against which the coarse thresholds' bias cancels
    precisions = np.ma.masked_invalid(
        [
            _drawn_precisions(targets[known, number], scores[known, number], units, repeats)
            for number in 1 + np.flatnonzero(targets[:, 1:].any(0))
        ]
    )
    intervals: dict[str, list[float] | None] = {}
    for name, means in zip(("map", "mcap"), precisions.mean(0), strict=True):
        low, high = np.quantile(means[1:].compressed() - means[0], [0.025, 0.975])
        intervals[f"{name}_interval"] = np.clip(
            metrics[name] + np.array([min(low, 0), max(high, 0)]), 0, 1
        ).tolist()
    return intervals


def _units(clips: Sequence[StoredClip], lengths: Sequence[int]) -> np.ndarray:
    """For each chunk, the number of what it is drawn with."""
    if len(clips) >= LEAST_UNITS:
        return np.repeat(np.arange(len(clips)), lengths)
    return np.arange(sum(lengths)) // round(STRETCH_SECONDS / CHUNK_SECONDS)


def _drawn_precisions(
    positive: np.ndarray, scores: np.ndarray, units: np.ndarray, repeats: np.ndarray
) -> np.ndarray:
    """One class's AP and calibrated AP in each draw, or NaN in a draw with no positives."""
    thresholds = np.unique(
        np.quantile(scores[positive], np.arange(_THRESHOLDS) / _THRESHOLDS, method="lower")
    )
    ranks = len(thresholds) - np.searchsorted(thresholds, scores, "right")
    counts = np.zeros((2, repeats.shape[1], len(thresholds) + 1))
    np.add.at(counts, (positive.astype(int), units, ranks), 1)
    negatives, positives = repeats @ counts
    false, true = negatives.cumsum(1), positives.cumsum(1)
    balanced = false * true[:, -1:] / np.maximum(false[:, -1:], 1)
    sums = [(positives * true / np.maximum(true + wrong, 1e-9)).sum(1) for wrong in (false, balanced)]
    return np.array(sums) / np.where(true[:, -1] > 0, true[:, -1], np.nan)
