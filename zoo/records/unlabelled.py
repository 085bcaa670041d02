"""Videos that are learnt from without their labels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from zoo import storage
from zoo.converters import list_unlabelled
from zoo.converters.groups import group_in_name
from zoo.converters.spelling import folded
from zoo.errors import ZooError, some
from zoo.progress import log
from zoo.records.conversion import Conversion
from zoo.records.manifest import Records, StoredClip
from zoo.records.recordings import recordings_apart
from zoo.records.runs import StoreOptions
from zoo.records.sources import holds_records, in_cache
from zoo.video.person import describe


def unlabelled_records(data: storage.PathLike, options: dict[str, Any]) -> Records:
    """Records as they are, or a folder or table of videos stored with these options."""
    if not holds_records(data):
        source, store = storage.local_path(data), StoreOptions(**options)
        return Conversion(list_unlabelled(source), in_cache(source, store, "unlabelled"), store).run()
    records = Records(data)
    if (theirs := records.options.get("person")) != options.get("person"):
        raise ZooError(
            f"The frames of {records.path} are {describe(theirs)}, but the labelled ones are "
            f"{describe(options.get('person'))}. Convert both with the same --person."
        )
    return records


def unlabelled_clips(data: storage.PathLike, beside: Records) -> list[StoredClip]:
    """The clips of records or of a folder, but for those that `beside` has, or holds out the group of."""
    records = unlabelled_records(data, beside.options)
    known = {clip.source for clip in beside.index}
    # Under the cross-view protocol, the test split holds out cameras and not groups.
    by_view = {clip.view for clip in beside.clips("test")} if beside.protocol == "cross-view" else set()
    outside = [clip for clip in beside.index if clip.split != "train" and clip.view not in by_view]
    their_groups, own_groups = _groups(beside.index), _groups(records.index)
    held_out = {group for clip in outside for group in their_groups[clip.name]}
    cameras = defaultdict(set)
    for clip in outside:
        cameras[clip.recording].add(clip.view)
    clips: list[StoredClip] = []
    namesakes = set()
    for views in recordings_apart(records.index, outside):
        name = views[0].recording
        if name and name in cameras:
            # A recording has one clip from each camera. Without such proof, these may be more of its views.
            if cameras[name].isdisjoint(clip.view for clip in views):
                continue
            namesakes.add(name)
        clips += [
            clip
            for clip in views
            if clip.source not in known
            and clip.view not in by_view
            and held_out.isdisjoint(own_groups[clip.name])
        ]
    if left_out := sorted({clip.name for clip in records.index} - {clip.name for clip in clips}):
        log.warning(
            f"Leaving out {len(left_out)} unlabelled videos that are labelled too, or of a held-out group "
            f"or recording: {some(left_out)}. If only a group's or recording's name is the same, rename it."
        )
    if kept := sorted(namesakes.intersection(clip.recording for clip in clips)):
        log.warning(
            f"Using unlabelled recordings that are named like held-out ones, but have other footage from the "
            f"same camera: {some(kept)}. If they do show the same events, remove them."
        )
    return clips


def _groups(clips: Sequence[StoredClip]) -> dict[str, set[str]]:
    """The people or source videos that each clip shows.

    A clip with no given group is grouped under a recording's or a file's name, which other data may reuse.
    """
    given = {clip.group for clip in clips if clip.group != clip.recording} - {clip.name for clip in clips}
    named = (
        (clip, (clip.group if clip.group in given else None, group_in_name(clip.name))) for clip in clips
    )
    return {clip.name: set(map(folded, filter(None, groups))) for clip, groups in named}
