"""A table `video,label,start,end[,split][,group]`, or a folder of such tables named for their splits."""

import re
from collections.abc import Iterator
from pathlib import Path

from zoo.card import BACKGROUND
from zoo.converters.clip_table import report_headings, split_of_row, table_files
from zoo.converters.columns import TIMES
from zoo.converters.entries import Annotations, Entry
from zoo.converters.listing import Span
from zoo.converters.spans import SPREADSHEET_HINT
from zoo.converters.spelling import folded, usual_spellings
from zoo.converters.tables import Row, Table, read_table, table_columns
from zoo.converters.times import doubtful_times, parse_time, require_plain, unit_of
from zoo.errors import ZooError, located
from zoo.progress import log


def read(annotations: Path, fold: int) -> Annotations:
    rows = [
        (row, times, split)
        for path, split in table_files(annotations).items()
        for row, times in _timed_rows(read_table(path))
    ]
    labels = usual_spellings((row["label"] for row, times, _ in rows if times), "labels")
    groups = usual_spellings((row["group"] for row, _, _ in rows), "groups")
    entries = [
        Entry(
            row.where,
            (row["video"],),
            "",
            split_of_row(row) or split,
            groups[row["group"]] or None,
            (Span(labels[row["label"]], *times, row.where),) if times else (),
        )
        for row, times, split in rows
    ]
    return Annotations(entries, timed=True)


def has_times(paths: list[Path]) -> bool:
    """Whether any row has a start or an end. With no label either, all the videos are background."""
    tables = [read_table(path) for path in paths if table_columns(path) & {*TIMES}]
    rows = [row for table in tables for row in table.rows]
    labelled = any(row["label"] for row in rows)
    return bool(rows) and (not labelled or any(row[column] for row in rows for column in TIMES))


def _timed_rows(table: Table) -> Iterator[tuple[Row, tuple[float, float] | None]]:
    """Each row, with its times if it marks an action."""
    table.require("video", "label", *TIMES)
    unit = _unit(table)
    report_headings(table)
    typed = {row[column] for row in table.rows for column in TIMES} - {""}
    doubtful = doubtful_times(typed, unit)
    if typed and all(re.fullmatch(r"0|\d+:\d\d:00", text) for text in typed):
        log.warning(f"Every time in {table.path} is a whole number of minutes. {SPREADSHEET_HINT}")
    for row in table.rows:
        if not any(row.cells.values()):  # only a note, in some other column
            continue
        with located(row.where):
            times = _times(row, unit, doubtful)
        yield row, times


def _unit(table: Table) -> float:
    start, end = (table.headings[column] for column in TIMES)
    with located(table.path):
        if unit_of(start) != unit_of(end):
            raise ZooError(f"{start!r} and {end!r} have different units. Give both headings the same one.")
    return unit_of(start)


def _times(row: Row, unit: float, doubtful: set[str]) -> tuple[float, float] | None:
    no_action = folded(row["label"]) in ("", BACKGROUND)
    if not row["video"]:
        raise ZooError("the video is missing. Name it on every row.")
    if no_action and not (row["start"] or row["end"]):
        return None
    if not row["label"]:
        raise ZooError(f"there are times but no label. Name the action, or write {BACKGROUND!r} for none.")
    for column in TIMES:
        if not row[column]:
            raise ZooError(f"{row['label']!r} has no {column} time. Give both its start and its end.")
        require_plain(row[column], doubtful)
    start, end = (parse_time(row[column], unit) for column in TIMES)
    if end <= start:
        raise ZooError(
            f"the end, {row['end']!r}, is not after the start, {row['start']!r}. Correct one of them."
        )
    return None if no_action else (start, end)
