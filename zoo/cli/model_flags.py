"""The flags that `predict` and `stream` share: which model, and how its results are drawn."""

import math
from collections.abc import Sequence
from typing import Any

from zoo.cli.command import Flags
from zoo.errors import ZooError
from zoo.inference import loading
from zoo.inference.predictor import Predictor

MODEL: Flags = {
    "model": (str, "a name, NAME:VERSION, a version's path, a .tflite file, or a pretrained model (i3d)"),
    "labels": (str, "your own classes in plain English, with commas between; they need no model or training"),
    "engine": (str, "auto (the fastest here for this job), litert or tensorflow"),
    "server": (str, "run the model on TF Serving: grpc://HOST:8500 or http://HOST:8501"),
    "server_timeout": (float, "the seconds that the server may take to answer (30)"),
}
FONT: Flags = {"font": (str, "a font file to draw labels with (an installed one that has their letters)")}


def open_model(flags: dict[str, Any], clips: float = math.inf) -> Predictor:
    if "model" not in flags and "labels" not in flags:
        raise ZooError(
            'Name a model with --model, or the classes to choose among with --labels "typing,phoning". '
            "`zoo registry list` shows the models that you have."
        )
    return loading.load(clips=clips, **{name: flags[name] for name in (*MODEL, "precision") if name in flags})


def check_drawing(flags: dict[str, Any], sources: Sequence[str], explaining: bool = False) -> None:
    """Before the model is loaded. Pillow is imported only by a command that draws."""
    if "overlay" in flags:
        from zoo.pictures.overlays import check_overlay

        if len(sources) > 1:
            raise ZooError("--overlay copies one video. Run the command once for each.")
        check_overlay(sources[0], flags["overlay"])
    if "font" in flags:
        from zoo.pictures.fonts import given_font

        if not ("overlay" in flags or explaining):
            raise ZooError("--font is for pictures, and none is asked for. Add --overlay, or leave it out.")
        given_font(flags["font"])
