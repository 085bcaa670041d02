"""Reading a table from CSV, TSV or xlsx. Every cell is text, as it was typed."""

import contextlib
import csv
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from zoo.converters.columns import LABELS, TIMES, Columns
from zoo.converters.text import read_rows
from zoo.converters.workbook import Cells, read_sheets
from zoo.errors import ZooError, some

TABLE_NAME = r".*\.(csv|tsv|xlsx|xlsm)"
_HEADER_WITHIN = 50  # rows
_Found = tuple[list[str], Cells, str]  # the header, the rows after it, and their separator


@dataclass(frozen=True)
class Row:
    where: str  # for messages: "labels.csv row 7"
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """The cell, which is empty if the table has no such column."""
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    path: Path
    headings: dict[str, str]  # each known column, and its heading in the file
    rows: list[Row]

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.headings]:
            raise ZooError(
                f"{self.path} has no {missing[0]!r} column. Give it the headings {','.join(columns)}."
            )


def table_columns(path: Path, kind: Columns = LABELS) -> set[str]:
    """The known columns of a file; none if it has no header."""
    header = _find_header(path, kind)
    return set(kind.match(header[0])) if header else set()


def read_table(path: Path, kind: Columns = LABELS) -> Table:
    """The known columns of the rows under the header. Titles, empty rows and other columns are skipped."""
    found = _find_header(path, kind)
    if found is None:
        raise ZooError(f"{path} has no header that names {kind.header}. Make its first row: {kind.example}")
    header, body, separator = found
    places = {}
    for column, (place, *others) in kind.match(header).items():
        if others:
            rivals = " and ".join(repr(header[index]) for index in (place, *others))
            raise ZooError(f"In {path}, {rivals} could each be the {column}. Name exactly one {column!r}.")
        places[column] = place
    rows: list[Row] = []
    spills = _Spills(path, header, places) if separator == "," and places.keys() >= {*TIMES} else None
    for number, cells in body:
        if not any(cells) or cells == header or cells[0].startswith("# "):
            continue
        if spills:
            spills.check(number, cells)
        if separator and any(cells[len(header) :]):  # in a sheet, those are notes
            raise ZooError(
                f"{path} row {number} has more cells than the header. "
                "Put quotes around a cell that holds the separator, or give the column a heading."
            )
        known = {column: cells[place] for column, place in places.items() if place < len(cells)}
        rows.append(Row(f"{path.name} row {number}", known))
    if not rows:
        raise ZooError(f"{path} has a header but no rows. Add a row for each video.")
    return Table(path, {column: header[place] for column, place in places.items()}, rows)


class _Spills:
    """Notices where an unquoted decimal comma has pushed a time into the next column."""

    def __init__(self, path: Path, header: list[str], places: dict[str, int]) -> None:
        self.path, self.header = path, header
        self.last = max(places[column] for column in TIMES)
        self.suspect: int | None = None
        self.uneven = not any(header[self.last + 1 : self.last + 2])

    def check(self, number: int, cells: list[str]) -> None:
        pair = cells[self.last : self.last + 2]
        if len(pair) == 2 and pair[0][-1:].isdigit() and re.fullmatch(r"\d[\d:]*s?", pair[1]):
            self.suspect = self.suspect or number
        # A full row under a heading is a column of numbers, unless rows differ in length.
        self.uneven |= len(cells) != len(self.header) and any(cells[self.last : self.last + 1])
        if self.suspect and self.uneven:
            raise ZooError(
                f"{self.path} row {self.suspect} seems to have a decimal comma that splits a time in two. "
                'Write 75.5 or "75,5", and give every row a cell for each heading.'
            )


def _find_header(path: Path, kind: Columns) -> _Found | None:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ZooError(f"{path} is in a spreadsheet format that the zoo cannot read. Save it as xlsx or CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        sheets = {
            name: found for name, rows in read_sheets(path).items() if (found := _header(rows, "", kind))
        }
        if len(sheets) > 1:
            raise ZooError(f"{path} has a table on several sheets: {some(sheets)}. Join them into one.")
        return next(iter(sheets.values()), None)
    text = read_rows(path)
    for separator in ",\t;| ":
        with contextlib.suppress(ZooError):  # quotes look wrong under the wrong separator
            if found := _header(_separated(path, text, separator), separator, kind):
                return found
    return None


def _header(rows: Cells, separator: str, kind: Columns) -> _Found | None:
    """The first row that names two known columns, of which one holds the videos."""
    for _, cells in itertools.islice(rows, _HEADER_WITHIN):
        columns = kind.match(cells)
        if len(columns) >= 2 and columns.keys() & {"video", "youtube_id"}:
            return cells, rows, separator
    return None


def _separated(path: Path, text: str, separator: str) -> Cells:
    lines = (line[0] for line in re.finditer(".*\n|.+", text))  # StringIO would copy it all
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise ZooError(f"Cannot read {path} row {number}: {error}. Check its quotes.") from error
