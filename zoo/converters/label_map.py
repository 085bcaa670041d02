"""A file of class names, one on a line, beside a dataset's lists."""

from pathlib import Path

from zoo.converters.spelling import folded
from zoo.converters.text import files_named, read_lines
from zoo.errors import ZooError, some

LABEL_MAP_NAME = r"(.*label_?map.*|classes|class_?names)\.txt"


def read_label_map(annotations: Path) -> list[str]:
    """The class names in order, or none if there is no such file."""
    paths = files_named(annotations if annotations.is_dir() else annotations.parent, LABEL_MAP_NAME)
    if len(paths) > 1:
        raise ZooError(f"There are several label maps: {some(paths)}. Keep only one beside the lists.")
    names = [line for path in paths for _, line in read_lines(path) if not line.startswith("# ")]
    if len(set(map(folded, names))) < len(names):
        raise ZooError(f"{paths[0]} names a class twice. Give each line a name of its own.")
    return names
