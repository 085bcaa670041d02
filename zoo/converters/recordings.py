"""Making the views of each recording agree."""

from collections import defaultdict
from dataclasses import replace

from zoo.converters.entries import Annotations, Entry, agreed, locate
from zoo.converters.finder import VideoFinder
from zoo.converters.listing import Listing
from zoo.errors import ZooError, some
from zoo.progress import log


def locate_views(annotations: Annotations, finder: VideoFinder, format: str, cross_view: bool) -> Listing:
    """Find each view, and give it its recording's label, group and split."""
    tested = {entry.view for entry in annotations.entries if cross_view and entry.split == "test"}
    recordings = defaultdict(list)
    for entry in annotations.entries:
        placed = replace(entry, split="test") if entry.view in tested and not entry.split else entry
        recordings[f"Recording {entry.recording!r}"].append(placed)
    entries = [entry for name, views in recordings.items() for entry in _settled(name, views, cross_view)]
    if any(entry.label for entry in entries):
        entries = _labelled(entries)
    listing = locate(replace(annotations, entries=entries), finder, format)
    seen: dict[tuple[str | None, str | None], str] = {}
    for clip in listing.clips:
        if (other := seen.setdefault((clip.recording, clip.view), clip.name)) != clip.name:
            raise ZooError(
                f"{other} and {clip.name} are both the view {clip.view!r} of the recording "
                f"{clip.recording!r}. Remove one, or give each take a recording name of its own."
            )
    return listing


def without_labels(annotations: Annotations) -> Annotations:
    """Unlabelled clips can score nothing, so they are all for training."""
    if held := [entry.where for entry in annotations.entries if entry.split not in (None, "train")]:
        log.warning(f"Unlabelled clips are all for training, whatever their split: {some(held)}.")
    entries = [replace(entry, label="", split="train") for entry in annotations.entries]
    return replace(annotations, entries=entries, classes=())


def _settled(name: str, views: list[Entry], cross_view: bool) -> list[Entry]:
    label, group = (
        agreed(name, views, field, may_omit=True, kind="recording") for field in ("label", "group")
    )
    apart = "test" if cross_view else None
    sides = {view.split: view.where for view in views if view.split not in (None, apart)}
    if len(sides) > 1:
        (one, first), (other, second), *_ = sides.items()
        raise ZooError(
            f"{name} is in {one} in {first}, but in {other} in {second}, which makes scores too high. "
            "Give its views one split. Only --protocol cross-view sets a recording's test view apart."
        )
    split = next(iter(sides), None)
    return [
        replace(view, label=label or "", group=group or view.recording, split=view.split or split)
        for view in views
    ]


def _labelled(entries: list[Entry]) -> list[Entry]:
    blank = [entry.where for entry in entries if not entry.label]
    if len(blank) * 2 > len(entries):
        raise ZooError(
            f"Most recordings have no label: {some(blank)}. Label them, or list them in a table of their own."
        )
    if blank:
        log.warning(f"Leaving out recordings that have no label: {some(blank)}.")
    return [entry for entry in entries if entry.label]
