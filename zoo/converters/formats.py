"""Telling the formats apart, and listing a dataset in any of them."""

import re
from pathlib import Path

from zoo.converters import clip_table, hmdb51, kinetics, mmaction, ucf101
from zoo.converters.entries import locate
from zoo.converters.folders import list_folders
from zoo.converters.listing import Listing
from zoo.converters.tables import TABLE_NAME, table_columns
from zoo.converters.text import files_named
from zoo.errors import ZooError, unknown
from zoo.storage import PathLike, local_path
from zoo.video.files import is_video_file

_READERS = {
    "table": clip_table.read,
    "mmaction": mmaction.read,
    "ucf101": ucf101.read,
    "hmdb51": hmdb51.read,
    "kinetics": kinetics.read,
}
_WITH_FOLDS = ("mmaction", "ucf101", "hmdb51")
FORMATS = ("folders", *_READERS)


def list_clips(
    source: PathLike, *, annotations: PathLike | None = None, format: str | None = None, fold: int = 1
) -> Listing:
    """List the labelled clips under `source`, without opening them.

    Labels come from `annotations` (a table, a list, or a folder of them), or else from class folders.
    `source` may be the table itself. `format` is one of `FORMATS`, and is detected by default.
    """
    if format is not None and format not in FORMATS:
        raise unknown("format", format, FORMATS)
    folder = _existing(source)
    lists = None if annotations is None else _existing(annotations)
    if not folder.is_dir():
        if lists or is_video_file(folder):
            raise ZooError(f"{folder} is a single file. Give the folder that holds the videos as the source.")
        folder, lists = folder.parent, folder
    format = format or (_detect(lists) if lists else "folders")
    if fold != 1 and format not in _WITH_FOLDS:
        raise ZooError(f"The {format} format has no folds. Leave out --fold, or give a dataset's own lists.")
    if format == "folders":
        if lists:
            raise ZooError(f"The folders format does not read {lists}. Leave out --format or --annotations.")
        return list_folders(folder)
    if lists is None:
        raise ZooError(f"The {format} format needs its table or lists. Give them with --annotations.")
    return locate(_READERS[format](lists, fold), folder, format)


def _existing(given: PathLike) -> Path:
    path = local_path(given)
    if not path.exists():
        raise ZooError(f"{path} does not exist. Check the path.")
    return path


def _detect(annotations: Path) -> str:
    if files_named(annotations, ucf101.LIST_NAME):
        return "ucf101"
    lists = mmaction.lists_in(annotations)
    if lists and lists == files_named(annotations, hmdb51.LIST_NAME):
        return "hmdb51"
    if annotations.is_dir():
        files = files_named(annotations, TABLE_NAME) or lists
        if not files:
            raise ZooError(
                f"{annotations} holds no table, and no lists named for their splits. "
                "Give the table, or the folder that holds the lists, as --annotations."
            )
    else:
        files = [annotations]
    if columns := table_columns(files[0]):
        return "kinetics" if "youtube_id" in columns and "video" not in columns else "table"
    return "table" if re.fullmatch(TABLE_NAME, files[0].name.lower()) else "mmaction"
