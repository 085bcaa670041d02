"""The layers that the architectures share."""

from zoo.layers.consensus import Consensus
from zoo.layers.conv_norm import ConvNorm
from zoo.layers.grid import PoolToGrid
from zoo.layers.non_local import NonLocal
from zoo.layers.pixels import NormalizePixels
from zoo.layers.pooling import ClipPool
from zoo.layers.soft_root import SoftRoot
from zoo.layers.time_axis import FoldTime, UnfoldTime

__all__ = [
    "ClipPool",
    "Consensus",
    "ConvNorm",
    "FoldTime",
    "NonLocal",
    "NormalizePixels",
    "PoolToGrid",
    "SoftRoot",
    "UnfoldTime",
]
