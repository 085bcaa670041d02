"""Reading annotation files as text."""

from pathlib import Path

import charset_normalizer

from zoo.errors import ZooError

MAX_BYTES = 256_000_000
MAX_ROWS = 2_000_000


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ZooError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for annotations. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}. Check the path and permissions.") from error


def read_text(path: Path) -> str:
    """A file in UTF-8, UTF-16 or Windows-1252, with `\\n` ending its lines."""
    # File names look like noise to the library, so it must not refuse text for being untidy.
    readings = charset_normalizer.from_bytes(
        read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf")
    )
    # Its ranking can put `Â°` above `°` in a short file, though valid UTF-8 is hardly ever an accident.
    match = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise ZooError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_rows(path: Path) -> str:
    """The text of a table or a list. One that is too long is refused before any row is parsed."""
    text = read_text(path)
    if text.count("\n") > MAX_ROWS:
        raise too_many_rows(path)
    return text


def too_many_rows(path: Path) -> ZooError:
    return ZooError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Keep only those you need.")
