"""Every video under a folder or in a table of views, with no labels."""

from zoo.converters import named_views, view_table
from zoo.converters.finder import VideoFinder
from zoo.converters.groups import group_in_name
from zoo.converters.listing import Clip, Listing
from zoo.converters.recordings import locate_views, without_labels
from zoo.errors import ZooError
from zoo.storage import PathLike, local_path
from zoo.video.files import is_video_file


def list_unlabelled(source: PathLike) -> Listing:
    """The clips all have the empty label, and are all for training.

    They keep their recordings and views if `source` is a table of views, or a folder that holds a `views.csv`
    or the clips of NTU RGB+D or IXMAS.
    """
    path = local_path(source)
    if not path.exists() or (path.is_file() and is_video_file(path)):
        raise ZooError(
            f"{path} is not a folder. Give a folder of videos, or a table of views, as the unlabelled data."
        )
    if table := view_table.table_in(path) if path.is_dir() else path:
        return locate_views(without_labels(view_table.read(table)), VideoFinder(table.parent), "views", False)
    finder = VideoFinder(path)
    if format := named_views.detect(finder.paths):
        return locate_views(
            without_labels(named_views.read(format, path, finder.paths)), finder, format, False
        )
    found = sorted(finder.paths.items())
    clips = tuple(Clip(video, name, "", "train", group_in_name(name)) for name, video in found)
    return Listing("folders", clips, ("",), ())
