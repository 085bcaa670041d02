"""Pooling that keeps where things are."""

import keras
from keras import KerasTensor

from zoo.layers import PoolToGrid, SoftRoot

_BANDS = 4


def bands(maps: KerasTensor, prefix: str = "", *, columns: bool = False) -> KerasTensor:
    """The roots of the means of four rows of (batch, height, width, channels), and of four columns too."""
    rows, across = (min(_BANDS, side) for side in maps.shape[1:3])
    grids = {"rows": (rows, 1), **({"columns": (1, across)} if columns else {})}
    pooled = [
        keras.layers.Reshape((-1,), name=f"{prefix}flat_{name}")(PoolToGrid(grid, name=prefix + name)(maps))
        for name, grid in grids.items()
    ]
    joined = keras.layers.Concatenate(name=prefix + "bands")(pooled) if columns else pooled[0]
    return SoftRoot(name=prefix + "root")(joined)
