"""Matching the entries of a table or a list to videos on disk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from natsort import natsorted

from zoo.card import BACKGROUND
from zoo.converters.class_count import check_class_count
from zoo.converters.finder import VideoFinder
from zoo.converters.groups import group_in_name
from zoo.converters.listing import Clip, Listing, Span
from zoo.converters.spans import in_order
from zoo.errors import ZooError, located, some


@dataclass(frozen=True)
class Entry:
    """A listed clip, which may not be on disk."""

    where: str  # for messages: "labels.csv row 7"
    names: tuple[str, ...]  # what its file may be called, the likeliest first
    label: str
    split: str | None = None
    group: str | None = None
    spans: tuple[Span, ...] = ()
    recording: str | None = None
    view: str | None = None


@dataclass(frozen=True)
class Annotations:
    """What a dataset's tables or lists say."""

    entries: Sequence[Entry]
    classes: Sequence[str] = ()  # in the official order, where there is one
    official: bool = False  # people often have only a part of a public dataset
    timed: bool = False  # a video may have many entries, each with some of its spans


def locate(annotations: Annotations, finder: VideoFinder, format: str) -> Listing:
    """Find each entry's video."""
    source, classes = finder.source, _classes(annotations)
    present: dict[str, list[Entry]] = defaultdict(list)
    absent: set[str] = set()
    for entry in annotations.entries:
        with located(entry.where):
            name = next(filter(None, map(finder.find, entry.names)), None)
        if name is None:
            absent.add(entry.names[0])
        else:
            present[name].append(entry)
    if not present or (len(absent) > len(present) and not annotations.official):
        raise ZooError(
            f"{len(absent)} of the {len(absent) + len(present)} listed videos are not in {source}: "
            f"{some(sorted(absent), 3)}. That folder holds {some(finder.paths, 3)}. "
            "Check the source folder and the listed names."
        )
    timed = annotations.timed
    clips = tuple(
        Clip(
            finder.paths[name],
            name,
            recording=agreed(name, entries, "recording", timed),
            view=agreed(name, entries, "view", timed),
            label=agreed(name, entries, "label", timed) or "",
            split=agreed(name, entries, "split", timed),
            group=agreed(name, entries, "group", timed) or group_in_name(name),
            spans=in_order(span for entry in entries for span in entry.spans),
        )
        for name, entries in sorted(present.items())
    )
    return Listing(format, clips, classes, tuple(sorted(absent)), timed, annotations.official)


def _classes(annotations: Annotations) -> tuple[str, ...]:
    labels = {entry.label for entry in annotations.entries}
    if annotations.timed:
        labels = {span.label for entry in annotations.entries for span in entry.spans if span.label}
    check_class_count(
        len(annotations.classes or labels) + annotations.timed,
        "Check that the labels name actions, and are not ids or descriptions.",
    )
    return (*[BACKGROUND] * annotations.timed, *(annotations.classes or natsorted(sorted(labels))))


def agreed(name: str, entries: list[Entry], field: str, may_omit: bool, kind: str = "video") -> str | None:
    """The one value that the entries of a video, or of a recording, give a field."""
    given = [(getattr(entry, field) or "", entry.where) for entry in entries]
    (one, first), *others = [pair for pair in given if pair[0] or not may_omit] or given
    for other, second in others:
        if one != other:
            raise ZooError(
                f"{name} has the {field} {one!r} in {first}, but {other!r} in {second}. "
                f"A {kind} has one {field}: remove or correct one of them."
            )
    return one or None
