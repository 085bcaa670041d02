"""Counts, balance and leaks of records, from their index."""

import collections
from typing import Any

from zoo.records.manifest import Records, StoredClip


def summarise(records: Records) -> dict[str, Any]:
    counts = collections.Counter((label, clip.split) for clip in records.index for label in clip.labels)
    names = records.classes[records.timed :]  # the background has no spans
    classes = {name: {split: counts[name, split] for split in records.splits} for name in names}
    sizes = [sum(splits.values()) for splits in classes.values()]
    return {
        "videos": len(records.index),
        "frames": sum(clip.frames for clip in records.index),
        "seconds": sum(clip.duration for clip in records.index),
        "bytes": sum(records.manifest["shards"].values()),
        "timed": records.timed,
        "flow": records.flow,
        "features": records.features,
        "splits": records.splits,
        "classes": classes,
        "imbalance": max(sizes) / min(sizes),
        "leaks": leaks(records.index),
        "absent": records.manifest["absent"],
        "unreadable": list(records.manifest["unreadable"]),
    }


def leaks(clips: list[StoredClip]) -> list[dict[str, Any]]:
    """Groups, and videos with identical frames, that lie in more than one split."""
    alike = collections.defaultdict(list)
    for clip in clips:
        if clip.group:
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
