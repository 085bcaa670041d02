"""Textured videos with known motion, and features with known spans."""

import cv2
import numpy as np

from tests.clips import write_video

MOVES = {"right": (2, 0), "left": (-2, 0), "down": (0, 2), "": (0, 0)}


def texture(height, width, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def panning(across, down, count, height=128, width=160, seed=0):
    """The whole picture moves so many pixels each frame."""
    scene = texture(height, width, seed)
    return [np.roll(scene, (down * step, across * step), (0, 1)) for step in range(count)]


def sliding_patch(moves, seed=0):
    """24 frames for each move, in which a patch slides over a still scene."""
    scene, patch = texture(64, 96, seed), texture(32, 32, 99)
    for move in moves:
        across, down = MOVES[move]
        for step in range(24):
            frame = scene.copy()
            frame[16:48, 32:64] = np.roll(patch, (down * step, across * step), (0, 1))
            yield frame


def rising_disc(seed):
    rng = np.random.default_rng(seed)
    scene, across = texture(64, 64, seed) // 3, rng.integers(16, 48)
    rows, columns = np.ogrid[:64, :64]
    discs = [(rows - height) ** 2 + (columns - across) ** 2 < 120 for height in np.linspace(54, 10, 8)]
    return [np.where(disc[..., None], np.uint8(255), scene) for disc in discs]


def write_timed(folder, videos):
    """`videos` maps a name to its split and its moves, a second each. Returns the table."""
    rows = ["video,label,start,end,split"]
    for seed, (name, (split, moves)) in enumerate(videos.items()):
        write_video(folder / name, sliding_patch(moves, seed), 24, options={"crf": "12"})
        rows += [f"{name},{move},{at},{at + 1},{split}" for at, move in enumerate(moves) if move]
    (folder / "spans.csv").write_text("\n".join(rows))
    return folder / "spans.csv"


def write_features(folder, videos=8, chunks=150):
    """A cue in the first chunk of each span says its class, so only a model with memory knows the rest."""
    rng = np.random.default_rng(0)
    for number in range(videos):
        targets, arrays = np.zeros((chunks, 3)), {"rgb": np.zeros((chunks, 6)), "flow": np.zeros((chunks, 4))}
        for first in range(0, chunks, 6):
            label = rng.integers(3)
            targets[first : first + 6, label] = 1
            for array in arrays.values():
                array[first, label] = 1
        for name, array in {**arrays, "target": targets}.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            noise = 0 if name == "target" else rng.normal(0, 0.02, array.shape)
            np.save(folder / name / f"{number}.npy", (array + noise).astype("float32"))
    (folder / "classes.txt").write_text("open\nclose\n")
    return folder
