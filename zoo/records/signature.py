"""A few hundred bytes that tell how a clip changes over time, whatever its codec, size or frame rate."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

GRID, STEPS = 5, 24
CELLS = GRID * GRID
# `picture` is each cell's mean grey. `changes` times `scale` is how far it lies from that at each step.
LAYOUT = np.dtype(
    [("scale", "<f4"), ("picture", "u1", CELLS), ("colour", "u1", 3), ("changes", "i1", (STEPS, CELLS))]
)
_LENGTH = len(base64.b64encode(bytes(LAYOUT.itemsize)))
_BLUR = 0.7  # steps: enough that a trimmed copy's values can be interpolated between them
_FINE = 8  # samples in a step


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """The mean grey of each cell of an RGB frame, and then the frame's mean colour."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    cells = cv2.resize(grey, (GRID, GRID), interpolation=cv2.INTER_AREA)
    return np.array([*cells.flat, *cv2.mean(frame)[:3]], np.float32)


def sign(seconds: np.ndarray, thumbnails: Sequence[np.ndarray], duration: float) -> str | None:
    """The signature of frames that begin at these seconds, in base64. Features have none."""
    if not len(thumbnails):
        return None
    middles = (seconds + np.append(seconds[1:], max(duration, seconds[-1]))) / 2
    count = max(len(middles), STEPS * _FINE)
    moments = (np.arange(count) + 0.5) / count
    cells = np.stack([np.interp(moments * duration, middles, cell) for cell in np.transpose(thumbnails)], 1)
    weights = np.exp(-0.5 * ((moments * STEPS - 0.5 - np.arange(STEPS)[:, None]) / _BLUR) ** 2)
    steps, colours = np.hsplit(weights @ cells / weights.sum(1, keepdims=True), [CELLS])
    picture = steps.mean(0)
    scale = max(np.abs(steps - picture).max(), 0.01) / 127
    changes = (steps - picture) / scale
    packed = np.array((scale, picture.round(), colours.mean(0).round(), changes.round()), LAYOUT)
    return base64.b64encode(packed.tobytes()).decode()


def is_signature(text: str | None) -> bool:
    """One of another layout counts as absent."""
    return text is not None and len(text) == _LENGTH


def unpack(signatures: Sequence[str]) -> np.ndarray:
    """An array of `LAYOUT`."""
    return np.frombuffer(b"".join(map(base64.b64decode, signatures)), LAYOUT)
