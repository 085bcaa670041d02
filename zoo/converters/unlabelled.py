"""Every video under a folder, with no labels."""

from pathlib import Path

from zoo.converters.groups import group_in_name
from zoo.converters.listing import Clip, Listing
from zoo.converters.walk import find_videos
from zoo.errors import ZooError


def list_unlabelled(source: Path) -> Listing:
    """The clips all have the empty label."""
    if not source.is_dir():
        raise ZooError(f"{source} is not a folder. Give a folder of videos as the unlabelled data.")
    found = sorted(find_videos(source).items())
    return Listing(
        "folders", tuple(Clip(path, name, "", None, group_in_name(name)) for name, path in found), ("",), ()
    )
