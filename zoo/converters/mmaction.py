"""MMAction2's lists: `video label` for videos, and `folder frame_count label` for frames."""

import re
from collections.abc import Iterator
from pathlib import Path

from zoo.converters.entries import Annotations, Entry
from zoo.converters.label_map import read_label_map
from zoo.converters.lists import SEPARATOR, read_list
from zoo.converters.split_names import split_of_file
from zoo.converters.walk import files_named
from zoo.errors import ZooError
from zoo.progress import log
from zoo.video.files import is_video_file

_LINE = rf"(.+?)((?:{SEPARATOR}-?\d+)+)"


def read(annotations: Path, fold: int) -> Annotations:
    paths = [annotations]
    if annotations.is_dir():
        paths = [path for path in lists_in(annotations) if _fold_of(path) in (None, fold)]
    if not paths or (fold != 1 and fold not in map(_fold_of, paths)):
        raise ZooError(
            f"{annotations} has no lists for fold {fold}. Check --fold, and name the lists like "
            f"train.txt and val.txt, or train_split_{fold}.txt and val_split_{fold}.txt."
        )
    classes = read_label_map(annotations)
    entries = [entry for path in paths for entry in _entries(path, classes)]
    if classes and all(entry.label != classes[0] for entry in entries):
        log.warning(f"No clip has label 0, {classes[0]!r}. Check that the labels count from 0, not 1.")
    elif classes and all(entry.label != classes[-1] for entry in entries):
        log.warning(
            f"No clip has the last label, {classes[-1]!r}. Check that the label map's first line, "
            f"{classes[0]!r}, is a class and not a title."
        )
    return Annotations(entries, classes)


def lists_in(folder: Path) -> list[Path]:
    return [path for path in files_named(folder, r".*\.(txt|list)") if split_of_file(path)]


def _fold_of(path: Path) -> int | None:
    match = re.search(r"split_?(\d+)", path.stem.lower())
    return int(match[1]) if match else None


def _entries(path: Path, classes: list[str]) -> Iterator[Entry]:
    lines = [
        (where, match[1], re.findall(r"-?\d+", match[2]))
        for where, match in read_list(path, _LINE, "run/clip.mp4 0")
    ]
    fewest = min(len(numbers) for _, _, numbers in lines)
    split = split_of_file(path)
    for where, name, numbers in lines:
        if len(numbers) > (1 if is_video_file(Path(name)) else min(fewest, 2)):
            raise ZooError(
                f"{where} has several labels or a frame offset, but a clip is a whole video with one label. "
                "Write `video label`, or `folder frame_count label`."
            )
        index = int(numbers[-1])
        if index < 0 or (classes and index >= len(classes)):
            last = f" to {len(classes) - 1}, as in the label map" if classes else ""
            raise ZooError(f"{where} has the label {index}. Number the classes from 0{last}.")
        yield Entry(where, (name,), classes[index] if classes else str(index), split)
