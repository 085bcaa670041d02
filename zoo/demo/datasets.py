"""Folders of stick-figure videos, in each layout that the zoo learns from."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from zoo import storage
from zoo.demo import figures
from zoo.demo.figures import ACTIONS, Camera

Seed = int | np.random.Generator
# Each camera's turn and tilt.
_CAMERAS = {"front": (0.0, 0.0), "left": (0.7, -0.25), "right": (-0.9, 0.25)}
_BRIEF_CLIP_SECONDS = 3.2


def write_clips(folder: storage.PathLike, per_class: int, seed: Seed = 0, *, brief: bool = False) -> Path:
    """A folder of clips for each action. In `brief` clips, the figure acts for one second and else rests."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    for action in ACTIONS:
        for number in range(per_class):
            path = folder / action / f"{number:03}.mp4"
            if brief:
                start = rng.uniform(0, _BRIEF_CLIP_SECONDS - 1)
                poses = figures.follow([(action, start, start + 1)], _BRIEF_CLIP_SECONDS)
                figures.write_video(path, Camera.random(rng).film(poses))
            else:
                figures.write_clip(path, action, rng)
    return folder


def write_long_videos(folder: storage.PathLike, count: int, seed: Seed = 0) -> tuple[Path, Path]:
    """Videos of about 15 s that hold each action once, between rests. Returns the folder and its spans."""
    folder, rng, rows = Path(folder), np.random.default_rng(seed), []
    for number in range(count):
        name, script, end = f"{number:03}.mp4", [], 0.0
        for action in rng.permutation(ACTIONS).tolist():
            start = round(end + rng.uniform(1, 2), 2)
            end = round(start + rng.uniform(1.5, 2.5), 2)
            script.append((action, start, end))
        figures.write_video(folder / name, Camera.random(rng).film(figures.follow(script, end + 1)))
        rows += [(name, *span) for span in script]
    return folder, _write_table(folder / "spans.csv", ("video", "label", "start", "end"), rows)


def write_recordings(folder: storage.PathLike, per_class: int, seed: Seed = 0) -> tuple[Path, Path]:
    """Actions seen by the cameras `front`, `left` and `right`. Returns the folder and its table of views."""
    folder, rng, rows = Path(folder), np.random.default_rng(seed), []
    for number, action in enumerate(ACTIONS * per_class):
        poses = figures.perform(action, rng)
        for view, angles in _CAMERAS.items():
            name = f"{view}/{number:03}.mp4"
            figures.write_video(folder / name, Camera.random(rng, *angles).film(poses))
            rows.append((name, action, number, view))
    return folder, _write_table(folder / "views.csv", ("video", "label", "recording", "view"), rows)


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path
