"""Seeded, stratified splits that keep each group on one side."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from zoo.converters.listing import Clip
from zoo.errors import some
from zoo.progress import log

HELD_OUT_SHARE = 0.15  # for validation, and again for test
MIN_TIMED_UNITS = 4  # with fewer long videos, one is too much to lose from training


def assign_splits(clips: Iterable[Clip], seed: int = 0) -> list[Clip]:
    """The same clips in the same order, each with a split.

    Given splits are kept, except that missing validation data is cut from the training data. The result
    depends only on the seed and on the clips' names, labels, groups and splits. Timed clips count under each
    class of their spans, and a few of them may all stay in training. Unlabelled clips all do.
    """
    clips = list(clips)
    sides = _sides_of_groups(clips)
    given = any(clip.split for clip in clips)
    splits = [clip.split or sides.get(clip.group, "train") for clip in clips]
    if "validation" not in splits and any(clip.label or clip.spans for clip in clips):
        pool = _Pool((clip for clip, split in zip(clips, splits, strict=True) if split == "train"), seed)
        held_out = pool.hold_out(["validation"] if given else ["validation", "test"])
        if any(clip.spans for clip in clips):
            # A split with no action in it can score nothing.
            useful = {split for unit, split in held_out.items() if any(pool.units[unit])}
            enough = len(pool.units) >= MIN_TIMED_UNITS
            held_out = {unit: split for unit, split in held_out.items() if enough and split in useful}
        splits = [
            held_out.get(_unit(clip), split) if split == "train" else split
            for clip, split in zip(clips, splits, strict=True)
        ]
    trained = {
        c for clip, split in zip(clips, splits, strict=True) if split == "train" for c in _classes(clip)
    }
    if trained and (untrained := {c for clip in clips for c in _classes(clip) if c} - trained):
        log.warning(f"The given splits leave no training clip for {some(sorted(untrained))}.")
    return [
        clip if clip.split == split else replace(clip, split=split)
        for clip, split in zip(clips, splits, strict=True)
    ]


def _sides_of_groups(clips: list[Clip]) -> dict[str | None, str]:
    """Where the given splits put each group. A group on two sides counts as held out."""
    sides = defaultdict(set)
    for clip in clips:
        if clip.group and clip.split and not clip.unseen_view:
            sides[clip.group].add(clip.split)
    if leaking := sorted(group for group, splits in sides.items() if len(splits) > 1):
        log.warning(
            f"The given splits put these groups on two sides, which makes scores too high: {some(leaking)}."
        )
    return {group: min(splits, key=("test", "validation", "train").index) for group, splits in sides.items()}


def _classes(clip: Clip) -> list[str]:
    """The classes of a clip's spans, or else its label, which is empty for a video with no action."""
    return sorted({span.label for span in clip.spans if span.label}) or [clip.label]


def _unit(clip: Clip) -> str:
    """The name of what moves as a whole: a group, or a clip that has none."""
    return f"group {clip.group}" if clip.group else f"clip {clip.name}"


class _Pool:
    """Training clips, from which units are moved to other splits."""

    def __init__(self, clips: Iterable[Clip], seed: int) -> None:
        self.units: dict[str, dict[str, int]] = defaultdict(dict)  # each unit's clips per class
        self.training: Counter[str] = Counter()
        for clip in clips:
            counts = self.units[_unit(clip)]
            for label in _classes(clip):
                counts[label] = counts.get(label, 0) + 1
                self.training[label] += 1
        self.target = {label: max(1, count * HELD_OUT_SHARE) for label, count in self.training.items()}
        self.order = sorted(
            self.units, key=lambda unit: hashlib.sha256(ascii((seed, unit)).encode()).digest()
        )
        self.held: dict[str, Counter[str]] = defaultdict(Counter)
        self.moved: dict[str, str] = {}

    def hold_out(self, splits: list[str]) -> dict[str, str]:
        """The split of each unit that leaves training."""
        # The splits draw from opposite ends, so that a new video in one does not shift the other.
        orders = dict(zip(splits, (self.order, self.order[::-1]), strict=False))
        for split, order in orders.items():
            self._cover_classes(split, order)
        for split, order in orders.items():
            for unit in order:
                if self._nears_target(unit, split):
                    self._move(unit, split)
        return self.moved

    def _cover_classes(self, split: str, order: list[str]) -> None:
        """Give the split a clip of each class: from units that fit if possible, else from the smallest."""
        held = self.held[split]
        for unit in order:
            if len(held) == len(self.target):
                return
            if not self.units[unit].keys() <= held.keys() and self._nears_target(unit, split):
                self._move(unit, split)
        useful = [unit for unit in order if not self.units[unit].keys() <= held.keys()]
        for unit in sorted(useful, key=lambda unit: sum(self.units[unit].values())):
            counts = self.units[unit]
            swamps = any(held[c] and held[c] + n > 2 * self.target[c] for c, n in counts.items())
            if not counts.keys() <= held.keys() and not swamps:
                self._move(unit, split)

    def _nears_target(self, unit: str, split: str) -> bool:
        """Whether the move lowers the squared error of the split's class counts."""
        held, gain = self.held[split], 0.0
        for label, count in self.units[unit].items():
            gain += count * (2 * (self.target[label] - held[label]) - count) / self.target[label]
        return gain > 0

    def _move(self, unit: str, split: str) -> None:
        """Move a unit, unless it has moved or holds the last training clips of a class."""
        counts = self.units[unit]
        if unit in self.moved or any(self.training[label] == count for label, count in counts.items()):
            return
        self.moved[unit] = split
        for label, count in counts.items():
            self.training[label] -= count
            self.held[split][label] += count
