"""A table `video,label[,split][,group]`, or a folder of such tables named for their splits."""

from pathlib import Path

from zoo.converters.entries import Annotations, Entry
from zoo.converters.spelling import usual_spellings
from zoo.converters.split_names import canonical_split, split_of_file
from zoo.converters.tables import TABLE_NAME, Row, Table, read_table
from zoo.converters.walk import files_named
from zoo.errors import ZooError, located, some
from zoo.progress import log


def read(annotations: Path, fold: int) -> Annotations:
    rows = [(row, split) for path, split in table_files(annotations).items() for row in _labelled_rows(path)]
    labels = usual_spellings((row["label"] for row, _ in rows), "labels")
    groups = usual_spellings((row["group"] for row, _ in rows), "groups")
    return Annotations(
        [
            Entry(
                row.where,
                (row["video"],),
                labels[row["label"]],
                split_of_row(row) or split,
                groups[row["group"]] or None,
            )
            for row, split in rows
        ]
    )


def table_files(annotations: Path) -> dict[Path, str | None]:
    """The tables to read, each with the split of its rows that name none."""
    if not annotations.is_dir():
        return {annotations: None}
    splits = {path: split_of_file(path) for path in files_named(annotations, TABLE_NAME)}
    if not splits or (len(splits) > 1 and None in splits.values()):
        raise ZooError(
            f"{annotations} must hold one table, or tables named for their splits, such as train.csv and "
            "test.csv. Give the table itself as --annotations."
        )
    return splits


def split_of_row(row: Row) -> str | None:
    if not row["split"]:
        return None
    with located(row.where):
        return canonical_split(row["split"])


def report_headings(table: Table) -> None:
    if renamed := [
        f"{text!r} as the {name}" for name, text in table.headings.items() if text.lower() != name
    ]:
        log.info(f"In {table.path.name}, reading {some(renamed)}.")


def _labelled_rows(path: Path) -> list[Row]:
    table = read_table(path)
    table.require("video", "label")
    if times := [table.headings[name] for name in ("start", "end") if any(row[name] for row in table.rows)]:
        raise ZooError(
            f"{path} labels parts of videos ({some(times)}), but a table of clips labels whole videos. "
            "Use --format spans, or remove those columns if each label holds for its whole video."
        )
    report_headings(table)
    incomplete = [row.where for row in table.rows if not (row["video"] and row["label"])]
    if len(incomplete) * 2 > len(table.rows):
        raise ZooError(f"Most rows of {path} lack a video or a label: {some(incomplete)}. Fill in each cell.")
    if incomplete:
        log.warning(f"Leaving out rows that lack a video or a label: {some(incomplete)}.")
    return [row for row in table.rows if row["video"] and row["label"]]
