"""Dividing training clips, with groups kept whole and classes spread evenly."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from zoo.progress import log
from zoo.records.manifest import StoredClip

FOLDS = 5
_PARTS = (0.6, 0.4)


def fold_numbers(clips: Sequence[StoredClip]) -> np.ndarray:
    """Each clip's fold.

    A group gets -1, and is never held out, where that would leave a class with nothing to train on.
    """
    totals = collections.Counter(clip.label for clip in clips)
    held: list[collections.Counter[str]] = [collections.Counter() for _ in range(FOLDS)]
    numbers = np.full(len(clips), -1)
    for members, counts in _groups(clips):
        fold = min(range(FOLDS), key=lambda f: (sum(held[f][label] for label in counts), held[f].total()))
        if all(held[fold][label] + count < totals[label] for label, count in counts.items()):
            held[fold].update(counts)
            numbers[members] = fold
    return numbers


def part_of(clips: list[StoredClip], part: int | None) -> list[StoredClip]:
    """Three fifths of the clips (0) or the other two (1). If a part would lack a class, all of them."""
    if part is None:
        return clips
    held: list[collections.Counter[str]] = [collections.Counter() for _ in _PARTS]
    sides = np.zeros(len(clips), int)
    for members, counts in _groups(clips):
        side = min((0, 1), key=lambda p: sum(held[p][label] for label in counts) / _PARTS[p])
        held[side].update(counts)
        sides[members] = side
    if held[0].keys() == held[1].keys():
        return [clip for clip, side in zip(clips, sides, strict=True) if side == part]
    if part:
        log.warning("Some class has too few groups to give each stage its own, so both stages use all clips.")
    return clips


def _groups(clips: Sequence[StoredClip]) -> Iterator[tuple[list[int], collections.Counter[str]]]:
    """Each group's places and its count of each class, the largest first."""
    groups = collections.defaultdict(list)
    for number, clip in enumerate(clips):
        groups[clip.group or (number,)].append(number)
    for members in sorted(groups.values(), key=len, reverse=True):
        yield members, collections.Counter(clips[number].label for number in members)
