"""Telling the formats apart, and listing a dataset in any of them."""

import re
from collections.abc import Sequence
from pathlib import Path

from zoo.converters import (
    activitynet,
    clip_table,
    hmdb51,
    kinetics,
    mmaction,
    named_views,
    span_table,
    targets,
    thumos14,
    tvseries,
    ucf101,
    view_table,
)
from zoo.converters.entries import locate
from zoo.converters.feature_files import arrays_in, find_features, stream_folders, with_features
from zoo.converters.finder import VideoFinder
from zoo.converters.folders import list_folders
from zoo.converters.listing import CROSS_VIEW, Listing
from zoo.converters.protocols import canonical_protocol, with_test_split
from zoo.converters.recordings import locate_views, without_labels
from zoo.converters.tables import TABLE_NAME, table_columns
from zoo.converters.walk import files_named, holds_video_files
from zoo.errors import ZooError, unknown
from zoo.storage import PathLike, local_path
from zoo.video.files import is_video_file

_TIMED_READERS = {
    "spans": span_table.read,
    "thumos14": thumos14.read,
    "tvseries": tvseries.read,
    "activitynet": activitynet.read,
}
_READERS = {
    "table": clip_table.read,
    "mmaction": mmaction.read,
    "ucf101": ucf101.read,
    "hmdb51": hmdb51.read,
    "kinetics": kinetics.read,
    **_TIMED_READERS,
}
_WITH_FOLDS = ("mmaction", "ucf101", "hmdb51")
FORMATS = ("folders", *_READERS, "features", "views", *named_views.DATASETS)


def list_clips(
    source: PathLike,
    *,
    annotations: PathLike | None = None,
    format: str | None = None,
    fold: int = 1,
    protocol: str | None = None,
    hold_out: str | Sequence[str] = (),
) -> Listing:
    """List the labelled clips under `source`, without opening them.

    Labels come from `annotations` (a table, a list, or a folder of them), or else from a `views.csv` in
    `source`, the file names of NTU RGB+D or IXMAS, or class folders.
    In place of videos, `source` may hold folders of `.npy` features, with timed labels.
    `source` may be the table itself. `format` is one of `FORMATS`, and is detected by default.
    `hold_out` names the groups of the test split, or its cameras if `protocol` is `cross-view`.
    """
    protocol = canonical_protocol(protocol)
    listing = _list(source, annotations, format, fold, protocol == CROSS_VIEW)
    return with_test_split(listing, protocol, hold_out)


def _list(
    source: PathLike, annotations: PathLike | None, format: str | None, fold: int, cross_view: bool
) -> Listing:
    if format is not None and format not in FORMATS:
        raise unknown("format", format, FORMATS)
    folder = _existing(source)
    lists = None if annotations is None else _existing(annotations)
    if not folder.is_dir():
        if lists or is_video_file(folder):
            raise ZooError(f"{folder} is a single file. Give the folder that holds the videos as the source.")
        folder, lists = folder.parent, folder
    as_features = format == "features" or (format in (None, *_TIMED_READERS) and _holds_only_features(folder))
    if as_features and format in (None, "features"):
        format = _detect(lists) if lists else "features"
    if not lists and format in (None, "views") and (table := view_table.table_in(folder)):
        lists = table if format or view_table.lists_views(table) else None
    format = format or (_detect(lists) if lists else None)
    if format in (None, "folders", *named_views.DATASETS):
        if lists:
            raise ZooError(f"The {format} format does not read {lists}. Leave out --format or --annotations.")
        return _list_by_names(VideoFinder(folder), format, fold, cross_view)
    assert format
    _check_fold(format, fold)
    if as_features or format == "features":
        listing = _list_features(folder, lists, format)
    elif lists is None:
        raise ZooError(f"The {format} format needs its table or lists. Give them with --annotations.")
    elif format == "views":
        views = view_table.read(lists)
        views = views if any(entry.label for entry in views.entries) else without_labels(views)
        listing = locate_views(views, VideoFinder(folder), format, cross_view)
    else:
        listing = locate(_READERS[format](lists, fold), VideoFinder(folder), format)
    if listing.timed:
        thumos14.report_mislabelled(clip.name for clip in listing.clips)
    return listing


def _list_by_names(finder: VideoFinder, format: str | None, fold: int, cross_view: bool) -> Listing:
    format = format or named_views.detect(finder.paths) or "folders"
    _check_fold(format, fold)
    if format == "folders":
        return list_folders(finder.source, finder.paths)
    return locate_views(named_views.read(format, finder.source, finder.paths), finder, format, cross_view)


def _check_fold(format: str, fold: int) -> None:
    if fold != 1 and format not in _WITH_FOLDS:
        raise ZooError(f"The {format} format has no folds. Leave out --fold, or give a dataset's own lists.")


def _holds_only_features(folder: Path) -> bool:
    return bool(stream_folders(folder)) and not holds_video_files(folder)


def _list_features(folder: Path, lists: Path | None, format: str) -> Listing:
    if format not in ("features", *_TIMED_READERS):
        raise ZooError(
            f"{lists} labels whole clips, but features need times. Give a table video,label,start,end."
        )
    features = find_features(folder)
    if lists is None or format == "features":
        annotations = targets.read(lists or targets.targets_folder(folder), features)
    else:
        annotations = _TIMED_READERS[format](lists, 1)
    finder = VideoFinder(folder, {name: streams[0][1] for name, streams in features.items()})
    return with_features(locate(annotations, finder, format), features)


def _existing(given: PathLike) -> Path:
    path = local_path(given)
    if not path.exists():
        raise ZooError(f"{path} does not exist. Check the path.")
    return path


def _detect(annotations: Path) -> str:
    if files_named(annotations, ucf101.LIST_NAME):
        return "ucf101"
    if files_named(annotations, tvseries.LIST_NAME):
        return "tvseries"
    if thumos14.is_thumos14(annotations):
        return "thumos14"
    lists = mmaction.lists_in(annotations)
    if lists and lists == files_named(annotations, hmdb51.LIST_NAME):
        return "hmdb51"
    if annotations.is_dir():
        files = files_named(annotations, TABLE_NAME) or lists
        if not files and arrays_in(annotations):
            return "features"
        files = files or files_named(annotations, activitynet.FILE_NAME)
        if not files:
            raise ZooError(
                f"{annotations} holds no table, and no lists named for their splits. "
                "Give the table, or the folder that holds the lists, as --annotations."
            )
    else:
        files = [annotations]
    if files[0].suffix.lower() == ".json":
        return "activitynet"
    columns = table_columns(files[0])
    if columns and "video" not in columns:
        return "kinetics"
    if columns and span_table.has_times(files):
        return "spans"
    if view_table.lists_views(files[0]):
        return "views"
    if columns:
        return "table"
    return "table" if re.fullmatch(TABLE_NAME, files[0].name.lower()) else "mmaction"
