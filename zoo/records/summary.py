"""Counts, balance and leaks of records, from their index."""

import collections
from typing import Any

from natsort import natsorted

from zoo.converters.listing import CROSS_VIEW
from zoo.records.manifest import Records, StoredClip
from zoo.records.near_duplicates import near_duplicates
from zoo.records.signature import is_signature


def summarise(records: Records) -> dict[str, Any]:
    counts = collections.Counter((label, clip.split) for clip in records.index for label in clip.labels)
    names = records.classes[records.timed :] if records.labelled else ()  # the background has no spans
    classes = {name: {split: counts[name, split] for split in records.splits} for name in names}
    sizes = [sum(splits.values()) for splits in classes.values()]
    views = collections.Counter((clip.view, clip.split) for clip in records.index if clip.view)
    recordings = collections.Counter(clip.recording for clip in records.index if clip.recording)
    return {
        "videos": len(records.index),
        "frames": sum(clip.frames for clip in records.index),
        "seconds": sum(clip.duration for clip in records.index),
        "bytes": sum(records.manifest["shards"].values()),
        "timed": records.timed,
        "labelled": records.labelled,
        "protocol": records.protocol,
        "recordings": len(recordings),
        "lone_views": sum(count == 1 for count in recordings.values()),
        "views": {
            view: {split: views[view, split] for split in records.splits} for view, _ in natsorted(views)
        },
        "flow": records.flow,
        "features": records.features,
        "splits": records.splits,
        "classes": classes,
        "imbalance": max(sizes) / min(sizes) if sizes else None,
        "leaks": leaks(records.index, records.protocol == CROSS_VIEW) + _copies(records),
        "signed": any(is_signature(clip.signature) for clip in records.index),
        "absent": records.manifest["absent"],
        "unreadable": list(records.manifest["unreadable"]),
    }


def leaks(clips: list[StoredClip], cross_view: bool = False) -> list[dict[str, Any]]:
    """Groups, and videos with identical frames, that lie in more than one split.

    Under `cross_view`, the test clips are meant to share their groups with the rest.
    """
    alike = collections.defaultdict(list)
    for clip in clips:
        if clip.group and not (cross_view and clip.split == "test"):
            alike[f"group {clip.group}", ""].append(clip)
    for clip in clips:
        alike["identical videos", clip.digest].append(clip)
    # Identical files are a group too, and are reported once.
    causes = {tuple(members): cause for (cause, _), members in alike.items()}
    return [
        {"cause": cause, "splits": splits, "videos": [clip.name for clip in members]}
        for members, cause in causes.items()
        if len(splits := list(dict.fromkeys(clip.split for clip in members))) > 1
    ]


def _copies(records: Records) -> list[dict[str, Any]]:
    """The near-duplicates that are not among the identical videos."""
    return [
        {
            "cause": "near-duplicate videos",
            "splits": [first.split, second.split],
            "videos": [first.name, second.name],
            "distance": distance,
        }
        for first, second, distance in near_duplicates(records)
        if first.digest != second.digest
    ]
