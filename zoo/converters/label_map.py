"""A file of class names, one on a line, beside a dataset's lists."""

import re
from pathlib import Path

from zoo.converters.lists import read_lines
from zoo.converters.spelling import folded
from zoo.converters.walk import files_named
from zoo.errors import ZooError, some
from zoo.progress import log

LABEL_MAP_NAME = r"(.*label_?map.*|classes|class_?names)\.txt"
# Not `action` or `category`, which may be classes.
_TITLE = re.compile(r"#.*|.*:|((class|label)(e?s)?[ _-]?)?(names?|map|list)?", re.IGNORECASE)


def read_label_map(annotations: Path) -> list[str]:
    """The class names in order, or none if there is no such file."""
    paths = files_named(annotations if annotations.is_dir() else annotations.parent, LABEL_MAP_NAME)
    if len(paths) > 1:
        raise ZooError(f"There are several label maps: {some(paths)}. Keep only one beside the lists.")
    names = _names(paths[0]) if paths else []
    if len(set(map(folded, names))) < len(names):
        raise ZooError(f"{paths[0]} names a class twice. Give each line a name of its own.")
    return names


def _names(path: Path) -> list[str]:
    """A title that counted as a name would shift every label by one."""
    lines = [(number, re.sub(r'^"(.+)"$', r"\1", line)) for number, line in read_lines(path)]
    if lines and _TITLE.fullmatch(lines[0][1]):
        log.warning(f"Skipping the title of {path}, {lines.pop(0)[1][:80]!r}.")
    if not lines:
        raise ZooError(f"{path} names no class. List one on each line, or remove the file.")
    numbers = [number for number, _ in lines]
    if len(lines) > 2 and numbers[1] - numbers[0] > 1 and numbers[-1] - numbers[1] == len(lines) - 2:
        raise ZooError(
            f"{path} line {numbers[0]}, {lines[0][1][:80]!r}, stands apart, so it could be a title or the "
            "first class. Delete it if it is a title, or else the gap below it."
        )
    return [name for _, name in lines]
