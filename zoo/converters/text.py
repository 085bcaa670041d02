"""Reading annotation files as text, and as lists with one item on a line."""

import io
import re
from pathlib import Path

import charset_normalizer

from zoo.errors import ZooError
from zoo.progress import log

MAX_BYTES = 256_000_000
SEPARATOR = r"[\s,;|]+"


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
    return io.StringIO(str(match), newline=None).read()


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not empty, with their numbers."""
    lines = (line.strip().rstrip(",;|") for line in read_text(path).split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def read_list(path: Path, pattern: str, example: str) -> list[tuple[str, re.Match[str]]]:
    """Match each line of a list, giving its place for messages too. Titles and comments are skipped."""
    matches, titles = [], []
    compiled = re.compile(pattern, re.IGNORECASE)
    for number, line in read_lines(path):
        if line.startswith("# "):
            continue
        if match := compiled.fullmatch(line.replace('"', "")):
            matches.append((f"{path.name} line {number}", match))
        elif matches:
            raise ZooError(f"{path} line {number} is {line[:80]!r}. Write it like {example!r}.")
        else:
            titles.append(line)
    if not matches:
        raise ZooError(f"{path} has no lines like {example!r}. Check the file and --format.")
    if titles:
        log.warning(f"Skipping {len(titles)} title lines of {path}, starting with {titles[0][:80]!r}.")
    return matches


def files_named(annotations: Path, pattern: str) -> list[Path]:
    """The files of a folder, or the file itself, if `pattern` matches the whole name."""
    try:
        paths = sorted(annotations.iterdir()) if annotations.is_dir() else [annotations]
    except OSError as error:
        raise ZooError(f"Cannot read {annotations}: {error.strerror}. Check its permissions.") from error
    return [
        path
        for path in paths
        if re.fullmatch(pattern, path.name, re.IGNORECASE) and not path.name.startswith((".", "~$"))
    ]
