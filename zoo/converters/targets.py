"""A folder of multi-hot targets, with an array `[chunks, classes]` for each video, read as spans."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from zoo.card import BACKGROUND, CHUNK_SECONDS
from zoo.converters import thumos14
from zoo.converters.entries import Annotations, Entry
from zoo.converters.feature_files import TARGETS_NAME, Streams, arrays_in, open_array, require_length
from zoo.converters.label_map import read_label_map
from zoo.converters.listing import Span
from zoo.converters.spelling import folded
from zoo.converters.walk import files_named
from zoo.errors import ZooError, some


def targets_folder(source: Path) -> Path:
    folders = [path for path in files_named(source, TARGETS_NAME) if arrays_in(path)]
    if len(folders) != 1:
        found = (
            f"several folders of targets ({some(path.name for path in folders)})" if folders else "no labels"
        )
        raise ZooError(
            f"{source} has features and {found}. "
            "Give a table of spans, or one folder of targets such as target_perframe, as --annotations."
        )
    return folders[0]


def read(folder: Path, features: Mapping[str, Streams]) -> Annotations:
    paths = arrays_in(folder)
    first = next(iter(paths.values()))
    width = open_array(first).shape[1]
    is_thumos = width == len(thumos14.CLASSES) + 2 and all(map(thumos14.split_of_video, paths))
    names = [BACKGROUND, *thumos14.CLASSES, thumos14.AMBIGUOUS] if is_thumos else _column_names(folder, width)
    entries = []
    for name, path in paths.items():
        targets = open_array(path)
        if targets.shape[1] != width:
            raise ZooError(
                f"{path} has {targets.shape[1]} columns, but {first} has {width}. Make them alike."
            )
        if not np.isin(targets, (0, 1)).all():
            raise ZooError(
                f"{path} holds values other than 0 and 1. Save targets with a column for each class."
            )
        if not is_thumos and names[0] == BACKGROUND and targets[targets[:, 0] == 1, 1:].any():
            raise ZooError(
                f"{path} marks its first column, the background, together with an action. "
                "If that column is an action too, name every column in a classes.txt."
            )
        if name in features:
            require_length(path, len(targets), features[name][0][1])
        where = f"{folder.name}/{path.name}"
        entries.append(
            Entry(where, (name,), "", thumos14.split_of_video(name), spans=_spans(targets, names, where))
        )
    classes = [name for name in names if folded(name) not in (BACKGROUND, thumos14.AMBIGUOUS)]
    return Annotations(entries, classes, official=True, timed=True)


def _column_names(folder: Path, width: int) -> list[str]:
    names = read_label_map(folder) or read_label_map(folder.parent)
    names = names or [f"class_{number}" for number in range(1, width)]
    if len(names) == width - 1 and BACKGROUND not in map(folded, names):
        names = [BACKGROUND, *names]
    if len(names) != width or names == [BACKGROUND]:
        raise ZooError(
            f"The names of the classes do not fit the {width} columns of the targets in {folder}. "
            "Save a column for the background and one for each action, and list the actions in classes.txt."
        )
    return names


def _spans(targets: np.ndarray, names: Sequence[str], where: str) -> tuple[Span, ...]:
    """A span for each run of ones in a column."""
    steps = np.diff(targets.T.astype(np.int8), prepend=0, append=0)
    spans = []
    for (column, start), (_, end) in zip(np.argwhere(steps > 0), np.argwhere(steps < 0), strict=True):
        if (kind := folded(names[column])) != BACKGROUND:
            label = None if kind == thumos14.AMBIGUOUS else names[column]
            spans.append(Span(label, int(start) * CHUNK_SECONDS, int(end) * CHUNK_SECONDS, where))
    return tuple(spans)
