"""Datasets whose file names give the label, the recording and the view."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from zoo.converters import ixmas, ntu
from zoo.converters.entries import Annotations
from zoo.converters.split_names import split_named
from zoo.errors import ZooError, some
from zoo.progress import log

DATASETS = {"ntu": ntu, "ixmas": ixmas}


def detect(names: Collection[str]) -> str | None:
    """The dataset that most of the videos are named after."""
    for format, dataset in DATASETS.items():
        if sum(bool(dataset.NAME.search(name)) for name in names) * 2 > len(names):
            return format
    return None


def read(format: str, source: Path, names: Collection[str]) -> Annotations:
    dataset = DATASETS[format]
    matches = [match for name in names if (match := dataset.NAME.search(name))]
    if not matches:
        raise ZooError(
            f"{source} has no videos named like {dataset.EXAMPLE}. It holds {some(names, 3)}. "
            "Check the path and --format."
        )
    annotations: Annotations = dataset.read(matches)
    if others := sorted({*names} - {entry.names[0] for entry in annotations.entries}):
        log.warning(f"Leaving out {len(others)} videos not named like {dataset.EXAMPLE}: {some(others)}.")
    entries = [replace(entry, split=_split_folder(entry.names[0])) for entry in annotations.entries]
    return replace(annotations, entries=entries)


def _split_folder(name: str) -> str | None:
    return next(filter(None, map(split_named, name.split("/")[:-1])), None)
