"""UCF101's official lists: `classInd.txt`, `trainlist01.txt` and `testlist01.txt`."""

from pathlib import Path

from zoo.converters.entries import Annotations, Entry
from zoo.converters.groups import group_in_name
from zoo.converters.lists import SEPARATOR, read_list
from zoo.converters.spelling import folded
from zoo.converters.split_names import split_of_file
from zoo.converters.walk import files_named
from zoo.errors import ZooError

LIST_NAME = r"(train|test)list0\d\.txt"
_LINE = rf"([^/\\]+)[/\\]([^/\\]+?)(?:{SEPARATOR}\d+)?"


def read(annotations: Path, fold: int) -> Annotations:
    if annotations.is_dir():
        folder, paths = annotations, files_named(annotations, rf"(train|test)list0{fold}\.txt")
        if len(paths) != 2:
            raise ZooError(
                f"{annotations} lacks trainlist0{fold}.txt or testlist0{fold}.txt. "
                "Give the folder ucfTrainTestlist, and a --fold of 1, 2 or 3."
            )
    else:
        folder, paths = annotations.parent, [annotations]
    classes = _classes(folder)
    entries = []
    for path in paths:
        split = split_of_file(path)
        for where, match in read_list(path, _LINE, "Lunges/v_Lunges_g08_c01.avi 52"):
            label, name = match.groups()
            if classes and folded(label) not in classes:
                raise ZooError(f"{where} has the class {label!r}, which classInd.txt lacks. Add it there.")
            label = classes.get(folded(label), label)
            entries.append(Entry(where, (f"{label}/{name}", name), label, split, group_in_name(name)))
    return Annotations(entries, list(classes.values()), official=True)


def _classes(folder: Path) -> dict[str, str]:
    numbered = [
        (int(match[1]), match[2])
        for path in files_named(folder, r"classInd\.txt")
        for _, match in read_list(path, rf"(\d+){SEPARATOR}(.+)", "1 ApplyEyeMakeup")
    ]
    return {folded(name): name for _, name in sorted(numbered)}
