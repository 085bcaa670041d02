"""Which frames and regions decided a clip's label."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zoo import storage, video
from zoo.card import ModelCard
from zoo.errors import ZooError, unknown
from zoo.inference.clips import read_clip
from zoo.inference.cropping import Table, open_table
from zoo.inference.engine import Arrays
from zoo.inference.predictor import Attention, Predictor
from zoo.pictures import heat_sheet
from zoo.pictures.lettering import Lettering
from zoo.pictures.occlusion import occlude
from zoo.pictures.targets import picture_target
from zoo.video import views


class Evidence(NamedTuple):
    """What spoke for a label.

    Attributes:
        frames: each frame's second and its share. The shares add up to 1, or are all 0 if no frame matters.
        heat: each cell's share, as (frames, 4, 4), over the part of the frame that the model sees.
        picture: where the sheet of heat maps was written.
    """

    label: str
    frames: list[Attention]
    heat: np.ndarray
    picture: Path | None


def explain(
    model: Predictor,
    source: storage.PathLike,
    out: storage.PathLike | None = None,
    *,
    label: str | None = None,
    boxes: Table = None,
    font: storage.PathLike | None = None,
) -> Evidence:
    """Find the frames and regions that a clip model's answer rests on, by hiding each in turn.

    >>> evidence = zoo.explain(zoo.load("gym"), "clip.mp4", "why.png")
    >>> max(evidence.frames, key=lambda frame: frame.weight).time

    Args:
        out: a PNG or JPEG file to draw them in. It may replace an earlier explanation, and no other file.
        label: the class to explain, if not the likeliest.
        font: a TrueType or OpenType file to try before those that are installed.
    """
    if not isinstance(model, Predictor):
        raise ZooError(f"Got a {type(model).__name__} for the model. Give what zoo.load returns.")
    check_explainable(model.card)
    if label is not None and label not in model.classes:
        raise unknown("label", label, model.classes)
    target = None if out is None else picture_target(out, [source])
    lettering, spec, table = Lettering(font), model.card.spec, open_table(model.card, boxes)
    inputs, info = model.read(source, boxes=table), video.probe(source)
    found = occlude(model.engine, inputs, None if label is None else model.classes.index(label))
    label = model.classes[found.number]
    times = views.shown_times(spec, info.duration)[found.frames]
    frames = list(map(Attention, times.round(6).tolist(), found.weights.tolist()))
    if target:
        *_, height, width = views.centre_box(
            spec, *((1000, 1000) if spec.person else (info.height, info.width))
        )
        pixels = _colours(model, inputs, source, table)[found.frames]
        heat_sheet.write(
            target, heat_sheet.draw(label, frames, pixels, found.heat, width / height, lettering)
        )
    return Evidence(label, frames, found.heat, target)


def check_explainable(card: ModelCard) -> None:
    if card.task == "timed":
        raise ZooError(
            f"Only a clip model's label can be explained, and this {card.architecture} is timed. "
            "To see when it finds each action, use `zoo stream --overlay out.mp4`."
        )


def _colours(model: Predictor, inputs: Arrays, source: storage.PathLike, boxes: Table) -> np.ndarray:
    """The frames that the model saw, or those that its optical flow was taken at."""
    for name, spec in model.card.inputs.items():
        if not spec.flow:
            return inputs[name]
    plain = {"frames": dataclasses.replace(model.card.spec, flow=None, stack=1)}
    return read_clip(dataclasses.replace(model.card, inputs=plain), source, boxes).inputs["frames"]
