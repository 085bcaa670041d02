"""Flags and set-up that several commands share."""

import runpy
from pathlib import Path
from typing import Any

from zoo.cli.command import Flags
from zoo.errors import ZooError

JSON: Flags = {"json": (bool, "print JSON, one object a line")}
PRECISION: Flags = {"precision": (str, "auto (bfloat16 where the CPU has it), float32 or bfloat16")}
BOXES: Flags = {"boxes": (str, "a table of the person's boxes, for a model that was trained with one")}
PLUGIN: Flags = {"plugin": (list, "a Python file that adds architectures; may be repeated")}
SOURCE: Flags = {
    "annotations": (str, "a table of clips or of timed spans, or a dataset's official lists"),
    "format": (str, "the kind of data, where it should not be detected"),
    "fold": (int, "which official split of UCF101 or HMDB51 (1)"),
    "protocol": (str, "how multi-view data is split: cross-subject or cross-view"),
    "hold_out": (str, "the groups, people or cameras to test on, with commas between"),
    "split_seed": (int, "the seed of the splits that are made (0)"),
    "short_side": (int, "store frames with at most this short side (256)"),
    "max_rate": (float, "store at most this many frames a second (30)"),
    "quality": (int, "the JPEG quality of stored frames (90)"),
    "flow": (str, "store optical flow: dis, tvl1 or none (dis for timed labels, or if the model takes flow)"),
    "frame_rate": (float, "the frames a second of a TFDS dataset, which stores none (25)"),
    "video_key": (str, "a TFDS dataset's video feature, where it has several"),
    "label_key": (str, "a TFDS dataset's label feature, where it has several"),
    "person": (
        str,
        "crop to the person: motion, a region as X,Y,W,H (pixels or shares), or a table of boxes",
    ),
}


def load_plugins(flags: dict[str, Any]) -> None:
    for path in flags.pop("plugin", ()):
        if not Path(path).is_file():
            raise ZooError(f"The plugin {path} does not exist. Give the path of a Python file.")
        runpy.run_path(path, run_name=Path(path).stem)
