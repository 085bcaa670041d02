"""Reading a list, which has one item on a line and no header."""

import re
from pathlib import Path

from zoo.converters.text import read_rows
from zoo.errors import ZooError
from zoo.progress import log
from zoo.video.files import is_video_file

SEPARATOR = r"[\s,;|]+"
# In a line that has the group `comma`, commas separate the fields, and so cannot be decimal marks.
TIME = r"\d+(?:(?(comma)\.|[.,])\d+)?"
_LONGEST_LINE = 4096  # matching takes quadratic time, and a longer line is no path
_QUOTED_DECIMAL = re.compile(r'"(\d+),(\d+)"')


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither empty nor comments, with their numbers and without a last separator."""
    lines = (line.strip().rstrip(",;| \t") for line in read_rows(path).split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("# ")]


def read_list(path: Path, pattern: str, example: str) -> list[tuple[str, re.Match[str]]]:
    """Match each line of a list, giving its place for messages too. Titles are skipped."""
    matches, titles = [], []
    compiled = re.compile(pattern, re.IGNORECASE)
    for number, line in read_lines(path):
        if len(line) <= _LONGEST_LINE and (match := compiled.fullmatch(_unquoted(line))):
            matches.append((f"{path.name} line {number}", match))
        elif matches or _is_like_a_row(line[:_LONGEST_LINE]):
            raise ZooError(f"{path} line {number} is {line[:80]!r}. Write it like {example!r}.")
        else:
            titles.append(line)
    if not matches:
        raise ZooError(f"{path} has no lines like {example!r}. Check the file and --format.")
    if titles:
        log.warning(f"Skipping {len(titles)} title lines of {path}, starting with {titles[0][:80]!r}.")
    return matches


def _is_like_a_row(line: str) -> bool:
    """A faulty first row must not pass for a title. It begins with a video, or has cells of numbers."""
    first, *cells = re.split(r" *[\t,;|] *", _unquoted(line))
    word = first.partition(" ")[0]
    is_video = is_video_file(first) or is_video_file(word) or re.fullmatch(r"\S+_\d{5,}", word)
    return bool(is_video) or sum(bool(re.fullmatch(r"[\d.]+", cell)) for cell in cells) > 1


def _unquoted(line: str) -> str:
    return _QUOTED_DECIMAL.sub(r"\1.\2", line).replace('"', "") if '"' in line else line
