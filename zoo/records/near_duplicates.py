"""Clips that show the same footage on both sides of a split, though their files differ.

A fixed camera gives all its clips the same picture, so what is compared is how the picture changes.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from zoo.records.manifest import SPLITS, Records, StoredClip
from zoo.records.signature import STEPS, is_signature, unpack

MAX_DISTANCE = 0.06
# The shorter clip must last this share of the longer one.
_SHORTEST = 0.7
# In grey levels. Less movement than this may be a codec's noise.
_LEAST_MOVEMENT = 0.1
# Correlations of the mean pictures, and of how much each cell moves, below which nothing more is compared.
_SAME_PICTURE, _SAME_PLACES = 0.95, 0.7
_SAME_COLOUR = 20  # levels: more than a wrong colour range or matrix would shift it
# Each clip is compared with only its nearest few, by a few numbers, so that the work is not quadratic.
_NEIGHBOURS, _DIMENSIONS = 8, 12
# Steps at each end, which the blur distorts. A copy may also overhang by as much.
_EDGE = 2


class Pair(NamedTuple):
    """`first` is in the earlier of train, validation and test. `distance` is 0 for the same movement."""

    first: StoredClip
    second: StoredClip
    distance: float


def near_duplicates(records: Records) -> list[Pair]:
    """For each held-out clip, its closest copy in each earlier split, if it has one. Closest first.

    Of clips that have no signature, or in which nothing moves, only identical files are found.
    """
    pairs = []
    for earlier, later in itertools.combinations(map(records.clips, SPLITS), 2):
        files = {clip.source: clip for clip in earlier}
        pairs += [Pair(files[clip.source], clip, 0.0) for clip in later if clip.source in files]
        others = [clip for clip in later if is_signature(clip.signature) and clip.source not in files]
        pairs += _copies([clip for clip in earlier if is_signature(clip.signature)], others)
    return sorted(pairs, key=lambda pair: pair.distance)


def _copies(earlier: list[StoredClip], later: list[StoredClip]) -> Iterator[Pair]:
    if not earlier or not later:
        return
    clips = earlier + later
    signatures = unpack([clip.signature or "" for clip in clips])
    movement = _movement(signatures)
    durations = np.array([clip.duration for clip in clips])
    colours = signatures["colour"].astype(int)
    amounts = _unit(movement.std(1))
    pictures = _unit(signatures["picture"] - signatures["picture"].mean(1, keepdims=True))
    for second, nearest in enumerate(_nearest(np.hstack([amounts, pictures]), len(earlier)), len(earlier)):
        ratios = durations[nearest] / durations[second]
        alike = amounts[nearest] @ amounts[second] >= _SAME_PLACES
        alike &= pictures[nearest] @ pictures[second] >= _SAME_PICTURE
        alike &= np.abs(colours[nearest] - colours[second]).max(1) <= _SAME_COLOUR
        pairs = [
            Pair(
                clips[first], clips[second], _distance(movement[[first, second]], durations[[first, second]])
            )
            for first in nearest[alike & (ratios >= _SHORTEST) & (ratios <= 1 / _SHORTEST)]
            if not clips[first].recording or clips[first].recording != clips[second].recording
        ]
        if pairs and (best := min(pairs, key=lambda pair: pair.distance)).distance <= MAX_DISTANCE:
            yield best


def _movement(signatures: np.ndarray) -> np.ndarray:
    """(clips, steps, cells) grey levels, without what all cells share, such as a change of exposure."""
    changes = signatures["changes"] * signatures["scale"][:, None, None]
    changes -= changes.mean(2, keepdims=True)
    changes[changes.std((1, 2)) < _LEAST_MOVEMENT] = 0
    return changes


def _nearest(summaries: np.ndarray, count: int) -> np.ndarray:
    """For each row after the first `count`, about the nearest of those."""
    axes = np.linalg.eigh(np.cov(summaries.T))[1][:, -_DIMENSIONS:]
    points = summaries @ axes
    return KDTree(points[:count]).query(points[count:], range(1, min(_NEIGHBOURS, count) + 1), eps=1)[1]


def _distance(movements: np.ndarray, durations: np.ndarray) -> float:
    """One less the correlation of two clips' changes from step to step, at the best shift in time."""
    short, long = movements[np.argsort(durations)]
    ratio = durations.min() / durations.max()
    shifts = np.arange(-_EDGE, STEPS * (1 - ratio) + _EDGE, 0.125)
    places = (shifts[:, None] + (np.arange(_EDGE, STEPS - _EDGE) + 0.5) * ratio - 0.5).clip(0, STEPS - 1)
    before = np.minimum(places.astype(int), STEPS - 2)
    shifted = long[before] + np.diff(long, axis=0)[before] * (places - before)[..., None].astype(np.float32)
    theirs = _unit(np.diff(shifted, axis=1).reshape(len(shifts), -1))
    own = _unit(np.diff(short[_EDGE:-_EDGE], axis=0).ravel())
    return max(1 - float((theirs @ own).max()), 0.0)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
