"""Features in two dimensions, by their principal components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.report.examination import ClipDetails, TimedDetails
from zoo.report.plots import Axis, Line, dots_path
from zoo.report.verdicts import Verdicts

MOST_POINTS = 1500
COLOURS = 10


@dataclass(frozen=True)
class Projection:
    """`classes` are those with a colour, `others` holds all the rest, and `wrong` the mistakes among both."""

    taps: Sequence[str]
    points: int
    variance: float
    classes: Sequence[Line]
    others: str
    wrong: str


def projection(
    classes: Sequence[str], details: ClipDetails | TimedDetails, verdicts: Verdicts
) -> Projection | None:
    """None where the points are too few or all alike."""
    known = np.flatnonzero(verdicts.known)
    rows = np.sort(np.random.default_rng(0).permutation(known)[:MOST_POINTS])
    if len(rows) < 3:
        return None
    if isinstance(details, ClipDetails):
        taps, features = details.taps, details.features[rows]
    else:
        taps, features = (), _chunk_logits(details, rows)
    if not np.isfinite(features).all() or (features == features[0]).all():
        return None
    points, variance = principal_components(features)
    x, y = (Axis(each.min(), each.max()).places(each) * 0.94 + 0.03 for each in points.T)

    def dots(mask: np.ndarray) -> str:
        return dots_path(x[mask], y[mask])

    truth = verdicts.truth[rows]
    numbers, counts = np.unique(truth, return_counts=True)
    coloured = np.sort(numbers[np.argsort(-counts, kind="stable")[:COLOURS]])
    lines = [Line(classes[number], dots(truth == number)) for number in coloured]
    return Projection(
        taps, len(rows), variance, lines, dots(~np.isin(truth, coloured)), dots(verdicts.wrong[rows])
    )


def principal_components(features: np.ndarray) -> tuple[np.ndarray, float]:
    """Each row's first two, and their share of the variance."""
    centred = features.astype(float) - features.mean(0, dtype=float)
    # Subspace iteration takes milliseconds, where a whole SVD of wide features takes seconds.
    basis = np.random.default_rng(0).normal(size=(centred.shape[1], 12))
    for _ in range(8):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    left, sizes, _ = np.linalg.svd(centred @ basis, full_matrices=False)
    points = np.zeros((len(centred), 2))
    points[:, : len(sizes)] = (left * sizes)[:, :2]
    return points, float((points**2).sum() / (centred**2).sum())


def _chunk_logits(details: TimedDetails, rows: np.ndarray) -> np.ndarray:
    """Centred log probabilities are the logits, but for a shift and a scale."""
    bounds = details.bounds
    videos = np.searchsorted(bounds, rows, "right") - 1
    scores = [
        details.probabilities[video][row - bounds[video]] for video, row in zip(videos, rows, strict=True)
    ]
    logs = np.log(np.maximum(scores, 1e-30))
    return logs - logs.mean(1, keepdims=True)
