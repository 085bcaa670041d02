"""A table `video,label,recording,view[,split][,group]`, or a folder of such tables named for their splits."""

from collections import defaultdict
from pathlib import Path

from zoo.converters.clip_table import report_headings, split_of_row, table_files
from zoo.converters.columns import SURE_VIEWS, VIEWS
from zoo.converters.entries import Annotations, Entry
from zoo.converters.spelling import folded, usual_spellings
from zoo.converters.tables import Row, read_table, table_columns
from zoo.converters.walk import files_named
from zoo.errors import ZooError
from zoo.progress import log

FILE_NAME = r"views\.(csv|tsv|xlsx|xlsm)"
_NEEDED = ("video", "recording", "view")


def read(annotations: Path, fold: int = 1) -> Annotations:
    rows = [(row, split) for path, split in table_files(annotations).items() for row in _rows(path)]
    usual = {
        column: usual_spellings((row[column] for row, _ in rows), f"{column}s")
        for column in ("label", "group", "recording", "view")
    }
    return Annotations(
        [
            Entry(
                row.where,
                (row["video"],),
                usual["label"][row["label"]],
                split_of_row(row) or split,
                usual["group"][row["group"]] or None,
                recording=usual["recording"][row["recording"]],
                view=usual["view"][row["view"]],
            )
            for row, split in rows
        ]
    )


def table_in(folder: Path) -> Path | None:
    """The table of views that a folder holds under its usual name."""
    tables = files_named(folder, FILE_NAME)
    if len(tables) > 1:
        raise ZooError(f"{folder} holds both {tables[0].name} and {tables[1].name}. Keep only one.")
    return tables[0] if tables else None


def lists_views(path: Path) -> bool:
    """Whether a table's columns name recordings. A `session` or a `take` may only be a note on a clip."""
    columns = table_columns(path, VIEWS)
    if not columns >= {*_NEEDED}:
        return False
    if "label" not in columns or "recording" in table_columns(path, SURE_VIEWS):
        return True
    try:
        rows = read_table(path, VIEWS).rows
    except ZooError:  # rival headings; any other fault shows again in a table of clips
        rows = []
    recordings = defaultdict(list)
    for row in rows:
        recordings[folded(row["recording"])].append(row)
    if sum(len(views) for name, views in recordings.items() if name and _is_one_action(views)) * 2 > len(
        rows
    ):
        return True
    log.warning(
        f"Reading {path.name} as separate clips, since no column plainly says which were filmed together. "
        "If one does, name it 'recording'."
    )
    return False


def _is_one_action(rows: list[Row]) -> bool:
    labels, views, videos = ({folded(row[c]) for row in rows} - {""} for c in ("label", "view", "video"))
    return len(labels) <= 1 and len(views) == len(videos)


def _rows(path: Path) -> list[Row]:
    table = read_table(path, VIEWS)
    table.require(*_NEEDED)
    if any(row["start"] or row["end"] for row in table.rows):
        raise ZooError(
            f"{path} has times, but a view is a whole video. Cut the videos, or use --format spans."
        )
    report_headings(table)
    rows = [row for row in table.rows if any(row.cells.values())]
    for row in rows:
        if missing := [column for column in _NEEDED if not row[column]]:
            raise ZooError(
                f"{row.where} has no {missing[0]}. Fill it in on every row, "
                "or use --format table if the clips were not filmed together."
            )
    if not rows:
        raise ZooError(f"{path} lists no video. Add a row for each: a.mp4,fall,take1,door")
    return rows
