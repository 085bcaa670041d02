"""A picture of records: a row for each class or camera, with a few moments of a few clips or spans."""

import collections
import dataclasses
from pathlib import Path

import cv2
import numpy as np

from zoo import storage
from zoo.card import InputSpec
from zoo.converters import Span
from zoo.errors import ZooError
from zoo.records import pipeline
from zoo.records.manifest import Records
from zoo.report.plots import spread
from zoo.video.views import centre_view

CLIPS_IN_A_ROW = 3
MOST_ROWS = 60
TILES = InputSpec(frames=4, size=(84, 112), crop=None)
CAPTION, GAP = 22, 8


def write_contact_sheet(records: Records, path: Path) -> Path:
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise ZooError(f"Cannot write the contact sheet to {path}. Its name must end in .jpg or .png.")
    by_class = collections.defaultdict(list)
    for clip in records.index:
        for span in clip.spans if records.timed else [Span(clip.label, 0, clip.duration)]:
            view = centre_view(TILES, span.end - span.start, clip.height, clip.width)
            row_name = span.label if records.labelled else clip.view or "unlabelled"
            by_class[row_name].append((clip, dataclasses.replace(view, times=view.times + span.start)))
    names = [name for name in records.classes if name in by_class] if records.labelled else list(by_class)
    places = [
        (row, column, name, look)
        for row, name in enumerate(_spread(names, MOST_ROWS))
        for column, look in enumerate(_spread(by_class[name], CLIPS_IN_A_ROW))
    ]
    height, width = TILES.size[0] + CAPTION, TILES.size[1] * TILES.frames + GAP
    sheet = np.full(((places[-1][0] + 1) * height, CLIPS_IN_A_ROW * width - GAP, 3), 255, np.uint8)
    looks = [look for *_, look in places]
    for (row, column, name, (clip, _)), batch in zip(
        places, pipeline.batches(looks, {"frames": TILES}, 1), strict=True
    ):
        cell = sheet[row * height :, column * width :][:height, : width - GAP]
        cell[CAPTION:] = np.hstack(list(batch["frames"][0, ..., ::-1]))
        caption = f"{name} ({clip.split}): {Path(clip.name).name}"
        cv2.putText(
            cell, caption, (2, CAPTION - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0), 1, cv2.LINE_AA
        )
    with storage.whole(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix.lower(), sheet)[1].tobytes())
    return path


def _spread(items: list, most: int) -> list:
    return [items[place] for place in spread(len(items), most)]
