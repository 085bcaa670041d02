"""The cells of an xlsx workbook, as text."""

import contextlib
import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zoo.converters.text import MAX_ROWS, read_bytes, too_many_rows
from zoo.errors import ZooError

MAX_UNPACKED_BYTES = 1_000_000_000
Cells = Iterator[tuple[int, list[str]]]  # each row's number and cells
# Both of the XML parsers that openpyxl may use raise a kind of SyntaxError.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    SyntaxError,
    LookupError,
    ValueError,
    TypeError,
    OSError,
    EOFError,
    RuntimeError,
)


def read_sheets(path: Path) -> dict[str, Cells]:
    """The visible sheets. A row is parsed only when it is asked for."""
    import openpyxl  # slow to import, and seldom needed

    data = io.BytesIO(read_bytes(path))
    with _parsing(path):
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_UNPACKED_BYTES:
            raise ZooError(
                f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6:,} MB, which is the limit. "
                "Save its table as CSV."
            )
        book = openpyxl.load_workbook(data, read_only=True, data_only=True)
    return {sheet.title: _rows(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _rows(path: Path, sheet: Any) -> Cells:
    sheet.reset_dimensions()  # some programs record a wrong size
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _parsing(path):
            number, row = next(rows, (0, ()))
            cells = list(map(_shown, row))
        if not number:
            return
        if number > MAX_ROWS:
            raise too_many_rows(path)
        yield number, cells


@contextlib.contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter
            yield
    except _DAMAGE as error:
        raise ZooError(f"Cannot read {path} as a workbook: {error}. Save it again as xlsx or CSV.") from error


def _shown(cell: Any) -> str:
    """A cell as the spreadsheet shows it: 7 in the format `000` is `007`."""
    value = cell.value
    if isinstance(value, datetime.timedelta) and value.days > 0:
        return f"{value.days * 24 + value.seconds // 3600}:{str(value).split(':', 1)[1]}"
    if type(value) in (int, float) and float(value).is_integer():
        zeros = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return "" if value is None else str(value).strip()
