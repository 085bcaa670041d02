"""How sure an accuracy is, where clips come in groups."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import ndtri, stdtrit

# For each clip, the video or person that it came from, or None if it stands alone.
Groups = Sequence[Hashable | None] | None
_UPPER = 0.975  # of a 95% interval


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
    spread = z**2 / _effective_count(hits - accuracy, accuracy, shares, group_numbers(groups, len(hits)))
    centre = (accuracy + spread / 2) / (1 + spread)
    half = np.sqrt(spread * accuracy * (1 - accuracy) + spread**2 / 4) / (1 + spread)
    return [float(np.clip(centre - half, 0, accuracy)), float(np.clip(centre + half, accuracy, 1))]


def group_numbers(groups: Groups, count: int) -> np.ndarray:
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
