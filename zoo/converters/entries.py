"""Matching the entries of a table or a list to videos on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from zoo.converters.finder import VideoFinder
from zoo.converters.groups import group_in_name
from zoo.converters.listing import Clip, Listing
from zoo.errors import ZooError, some


@dataclass(frozen=True)
class Entry:
    """A listed clip, which may not be on disk."""

    where: str  # for messages: "labels.csv row 7"
    names: tuple[str, ...]  # what its file may be called, the likeliest first
    label: str
    split: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Annotations:
    """What a dataset's tables or lists say."""

    entries: Sequence[Entry]
    classes: Sequence[str] = ()  # in the official order, where there is one
    official: bool = False  # people often have only a part of a public dataset


def locate(annotations: Annotations, source: Path, format: str) -> Listing:
    """Find each entry's video under `source`."""
    finder = VideoFinder(source)
    present: dict[str, Entry] = {}
    absent: set[str] = set()
    for entry in annotations.entries:
        try:
            name = next(filter(None, map(finder.find, entry.names)), None)
        except ZooError as error:
            raise ZooError(f"{entry.where}: {error}") from None
        if name is None:
            absent.add(entry.names[0])
        elif (first := present.setdefault(name, entry)) is not entry:
            _require_agreement(name, first, entry)
    if not present or (len(absent) > len(present) and not annotations.official):
        raise ZooError(
            f"{len(absent)} of the {len(absent) + len(present)} listed videos are not in {source}: "
            f"{some(sorted(absent), 3)}. That folder holds {some(finder.paths, 3)}. "
            "Check the source folder and the listed names."
        )
    clips = tuple(
        Clip(finder.paths[name], name, entry.label, entry.split, entry.group or group_in_name(name))
        for name, entry in sorted(present.items())
    )
    classes = annotations.classes or natsorted(sorted({entry.label for entry in annotations.entries}))
    return Listing(format, clips, tuple(classes), tuple(sorted(absent)))


def _require_agreement(name: str, first: Entry, second: Entry) -> None:
    for field in ("label", "split", "group"):
        one, other = getattr(first, field) or "", getattr(second, field) or ""
        if one != other:
            raise ZooError(
                f"{name} has the {field} {one!r} in {first.where}, but {other!r} in {second.where}. "
                f"A clip has one {field}: remove or correct one of them."
            )
