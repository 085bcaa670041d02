"""ActivityNet's official JSON file, or the part of it under `database`."""

import json
import math
from pathlib import Path
from typing import Any

from zoo.converters.entries import Annotations, Entry
from zoo.converters.listing import Span
from zoo.converters.split_names import canonical_split
from zoo.converters.text import read_text
from zoo.converters.walk import files_named
from zoo.errors import ZooError, located
from zoo.progress import log

FILE_NAME = r".*\.json"
_EXAMPLE = '{"subset": "training", "annotations": [{"label": "Surfing", "segment": [1.5, 9.0]}]}'


def read(annotations: Path, fold: int) -> Annotations:
    paths = files_named(annotations, FILE_NAME) if annotations.is_dir() else [annotations]
    if len(paths) != 1:
        raise ZooError(
            f"{annotations} must hold one JSON file. Give ActivityNet's file itself as --annotations."
        )
    entries = []
    for key, video in _database(paths[0]).items():
        where = f"{paths[0].name} video {key}"
        try:
            with located(where):
                entries.append(_entry(where, key, video))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise ZooError(f"{where} is not in ActivityNet's format. Write it like {_EXAMPLE}.") from None
    labelled = [entry for entry in entries if entry.spans or entry.split != "test"]
    if not any(entry.spans for entry in labelled):
        raise ZooError(f"{paths[0]} labels no video. Give the file with the training and validation labels.")
    if len(labelled) < len(entries):
        log.info(f"Leaving out {len(entries) - len(labelled)} test videos, whose labels are not published.")
    return Annotations(labelled, official=True, timed=True)


def _database(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise ZooError(f"{path} is not valid JSON: {error}. Download it again, or correct it.") from None
    database = content.get("database", content) if isinstance(content, dict) else None
    if not isinstance(database, dict):
        raise ZooError(f"{path} is not in ActivityNet's format. Map each video's id to {_EXAMPLE}.")
    return database


def _entry(where: str, key: str, video: dict[str, Any]) -> Entry:
    split = canonical_split(video["subset"]) if "subset" in video else None
    spans = []
    for action in video.get("annotations", []) if split == "test" else video["annotations"]:
        label, segment = action["label"].strip(), action["segment"]
        start, end = map(float, segment)
        if not (label and isinstance(segment, list) and math.isfinite(start + end)):
            raise ValueError(action)
        spans.append(Span(label, max(start, 0.0), end, where))
    return Entry(where, (key, f"v_{key}", key.removeprefix("v_")), "", split, spans=tuple(spans))
