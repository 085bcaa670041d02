"""Videos that are learnt from without their labels."""

from typing import Any

from zoo import storage
from zoo.converters import list_unlabelled
from zoo.converters.groups import group_in_name
from zoo.errors import ZooError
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
    held_out = {group for clip in outside for group in (clip.group, group_in_name(clip.name)) if group}
    clips = [
        clip
        for views in recordings_apart(records.index, outside)
        for clip in views
        if clip.source not in known and clip.group not in held_out and clip.view not in by_view
    ]
    if left_out := len(records.index) - len(clips):
        log.warning(
            f"Leaving out {left_out} unlabelled videos that are labelled too, or of a held-out group."
        )
    return clips
