"""Kinetics' official tables: `label,youtube_id,time_start,time_end,split`."""

from pathlib import Path

from zoo.converters.clip_table import split_of_row
from zoo.converters.entries import Annotations, Entry
from zoo.converters.label_map import read_label_map
from zoo.converters.spelling import folded, usual_spellings
from zoo.converters.split_names import split_of_file
from zoo.converters.tables import TABLE_NAME, Row, read_table
from zoo.converters.walk import files_named
from zoo.errors import ZooError
from zoo.progress import log


def read(annotations: Path, fold: int) -> Annotations:
    rows: list[tuple[Row, str | None]] = []
    for path in files_named(annotations, TABLE_NAME) if annotations.is_dir() else [annotations]:
        table = read_table(path)
        table.require("youtube_id", "start", "end")
        split = split_of_file(path)
        labelled = [(row, split) for row in table.rows if row["label"] and row["youtube_id"]]
        if len(labelled) < len(table.rows):  # some releases withhold the test labels
            log.warning(f"Leaving out {len(table.rows) - len(labelled)} rows of {path} with no label or id.")
        rows += labelled
    if not rows:
        raise ZooError(f"{annotations} lists no labelled clips. Give Kinetics' train or validation table.")
    labels = usual_spellings((row["label"] for row, _ in rows), "labels")
    official = {folded(name): name for name in read_label_map(annotations)}
    labels = {typed: official.get(folded(typed), usual) for typed, usual in labels.items()}
    entries = [
        Entry(row.where, _names(row), labels[row["label"]], split_of_row(row) or split, row["youtube_id"])
        for row, split in rows
    ]
    unmapped = sorted(set(labels.values()) - set(official.values()))
    return Annotations(entries, [*official.values(), *unmapped], official=True)


def _names(row: Row) -> tuple[str, str]:
    try:
        start, end = (int(float(row[column].replace(",", "."))) for column in ("start", "end"))
    except (ValueError, OverflowError):
        raise ZooError(
            f"{row.where} has the times {row['start']!r} and {row['end']!r}. Write them in seconds."
        ) from None
    return f"{row['youtube_id']}_{start:06d}_{end:06d}", row["youtube_id"]
