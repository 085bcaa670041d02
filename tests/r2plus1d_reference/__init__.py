"""Seeded weights for R(2+1)D-18, and what torchvision makes of them. `make.py` writes the stored files."""

import math
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
# Odd sizes and even ones pad differently at a stride.
CLIP_SHAPES = [(1, 8, 32, 32, 3), (1, 5, 32, 32, 3), (1, 7, 37, 37, 3)]


def seeded_clip(shape):
    return np.random.RandomState(1).randint(0, 256, shape, dtype="uint8")


def seeded_weights(shapes):
    """Values that keep activations near one. RandomState gives the same ones in every NumPy."""
    rng = np.random.RandomState(0)
    tensors = {}
    for name, shape in shapes.items():
        value = rng.uniform(-1, 1, shape)
        if len(shape) > 1:
            value = value * math.sqrt(4 / math.prod(shape[1:]))
        else:
            value = value / 4 + name.endswith(("weight", "running_var"))
        tensors[name] = np.asarray(value, "float32")
    return tensors
