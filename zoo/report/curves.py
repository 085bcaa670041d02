"""Learning curves, from the history that a version stores of each stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.report.plots import Line, LinePlot, counting_axis, line_path, ticked_axis, value_axis

_TITLES = {"loss": "Loss", "top1": "Top-1", "map": "mAP"}
_SHARES = ("top1", "map")


@dataclass(frozen=True)
class StageCurves:
    name: str
    chosen: dict[str, Any]
    plots: Sequence[LinePlot]


def learning_curves(training: dict[str, Any]) -> list[StageCurves]:
    """A refit runs each of the recipe's stages a second time."""
    stages = training.get("stages", ())
    first_refit = len(stages) // 2 if training.get("refit") else len(stages)
    return [
        StageCurves(stage["stage"] + ", refitted" * (number >= first_refit), stage["chosen"], _plots(stage))
        for number, stage in enumerate(stages)
    ]


def _plots(stage: dict[str, Any]) -> list[LinePlot]:
    names = dict.fromkeys(name.removeprefix("val_") for scores in stage["history"] for name in scores)
    names.pop("mean_class_accuracy", None)
    ordered = [name for name in _TITLES if name in names] + [name for name in names if name not in _TITLES]
    return [_plot(stage, name) for name in ordered]


def _plot(stage: dict[str, Any], name: str) -> LinePlot:
    history, kept = stage["history"], stage["chosen"].get("best_epoch")
    series = {
        part: np.array([scores.get(key, np.nan) for scores in history], float)
        for part, key in (("training", name), ("validation", f"val_{name}"))
    }
    values = np.concatenate(list(series.values()))
    x = counting_axis(len(history))
    y = (
        ticked_axis(0, 1, 0.25, "{:.0%}".format)
        if name in _SHARES
        else value_axis(values[np.isfinite(values)])
    )
    lines = [
        Line(part, line_path(x.places(1 + drawn), y.places(each[drawn])))
        for part, each in series.items()
        if len(drawn := np.flatnonzero(np.isfinite(each)))
    ]
    mark = float(x.places(kept)) if kept and any(key.startswith("val_") for key in history[0]) else None
    return LinePlot(
        _TITLES.get(name, name.replace("_", " ").capitalize()),
        "step" if kept is None else "epoch",
        x,
        y,
        lines,
        mark,
    )
