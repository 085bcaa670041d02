"""HMDB51's official lists: a file `CLASS_test_splitN.txt` for each class and fold."""

import re
from pathlib import Path

from zoo.converters.entries import Annotations, Entry
from zoo.converters.lists import SEPARATOR, read_list
from zoo.converters.walk import files_named
from zoo.errors import ZooError

LIST_NAME = r".+_test_split\d\.txt"
_SPLITS = {"1": "train", "2": "test"}  # 0 marks a clip that the fold does not use


def read(annotations: Path, fold: int) -> Annotations:
    paths = files_named(annotations, rf".+_test_split{fold}\.txt")
    if not paths:
        raise ZooError(
            f"{annotations} has no lists like brush_hair_test_split{fold}.txt. "
            "Give the folder of HMDB51's lists, and a --fold of 1, 2 or 3."
        )
    lists = {path.name[: path.name.lower().rindex("_test_split")]: path for path in paths}
    entries = []
    for label, path in lists.items():
        for where, match in read_list(path, rf"(.+?){SEPARATOR}([012])", "clip.avi 1"):
            name, mark = match.groups()
            if mark in _SPLITS:
                entries.append(Entry(where, (f"{label}/{name}", name), label, _SPLITS[mark], _group(name)))
    return Annotations(entries, sorted(lists), official=True)


def _group(name: str) -> str | None:
    """The source video and the class, which come before the tags.

    The class counts because the official folds put one film's clips of two classes on two sides.
    """
    match = re.match(r"(.+)_[a-z]_[cn]m_np\d", name, re.IGNORECASE)
    return match[1] if match else None
