"""The stored clips that were taken together."""

import collections
from collections.abc import Sequence
from pathlib import Path

from zoo.records.manifest import StoredClip


def by_recording(clips: Sequence[StoredClip]) -> list[list[StoredClip]]:
    """The views of each recording. A clip with no recording is one by itself."""
    recordings = collections.defaultdict(list)
    for number, clip in enumerate(clips):
        # Two folders of records may use the same names.
        recordings[(Path(clip.shard).parent, clip.recording) if clip.recording else number].append(clip)
    return list(recordings.values())


def recordings_apart(clips: Sequence[StoredClip], held_out: Sequence[StoredClip]) -> list[list[StoredClip]]:
    """The recordings of which no view is the same file as a held-out clip."""
    sources = {clip.source for clip in held_out}
    return [views for views in by_recording(clips) if not any(clip.source in sources for clip in views)]
