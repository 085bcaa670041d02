"""Rows of person boxes: `video[,time|frame]`, then `x,y,width,height` or `left,top,right,bottom`."""

import re
from collections.abc import Iterator

from zoo.converters.tables import Row, Table
from zoo.converters.times import SECOND, doubtful_times, parse_number, parse_time, require_plain, unit_of
from zoo.errors import ZooError, located

Corners = tuple[float, float, float, float]  # left, top, right, bottom


def clock_of(table: Table) -> str:
    """The column that says when a box begins."""
    return "time" if any(row["time"] for row in table.rows) else "frame"


def box_rows(table: Table) -> Iterator[tuple[Row, float, Corners]]:
    # Beside corners, a width and a height are often the picture's.
    has_corners = table.headings.keys() >= {"right", "bottom"}
    sides = ("left", "top", *(("right", "bottom") if has_corners else ("width", "height")))
    if missing := [side for side in sides if side not in table.headings]:
        raise ZooError(
            f"{table.path} has no column for a box's {missing[0]}. "
            "Give it the headings video,x,y,width,height or video,left,top,right,bottom."
        )
    clock = clock_of(table)
    with located(table.path):
        unit = unit_of(table.headings[clock]) if clock == "time" else SECOND
    doubtful = {
        clock: doubtful_times({row[clock] for row in table.rows} - {""}, unit),
        **dict.fromkeys(sides, doubtful_times({row[s] for row in table.rows for s in sides} - {""}, SECOND)),
    }
    for row in table.rows:
        if not any(row[side] for side in sides):  # nobody was seen
            continue
        with located(row.where):
            for column in ("video", *sides):
                if not row[column]:
                    raise ZooError(f"the {table.headings[column]!r} cell is empty. Fill it in.")
            for column, texts in doubtful.items():
                require_plain(row[column], texts)
            start, box = _start(row, clock, unit), _corners([row[side] for side in sides], has_corners)
        yield row, start, box


def _start(row: Row, clock: str, unit: float) -> float:
    if not row[clock]:
        return 0.0
    if clock == "time":
        return parse_time(row[clock], unit)
    if (
        (number := parse_number(row[clock])) < 0
        or not number.is_integer()
        or re.search(r"\.\d{3}", row[clock])
    ):
        raise ZooError(f"{row[clock]!r} is not a frame number. Count frames from 0, or name the column time.")
    return number


def _corners(cells: list[str], has_corners: bool) -> Corners:
    left, top, right, bottom = (parse_number(cell.removesuffix("px")) for cell in cells)
    if not has_corners:
        right, bottom = left + right, top + bottom
    if right <= left or bottom <= top:
        raise ZooError(
            f"the box {', '.join(cells)} has no area. Correct it, or empty its cells if nobody is in view."
        )
    return left, top, right, bottom
