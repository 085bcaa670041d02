"""The layers that the architectures share."""

from zoo.layers.adam import FusedAdam
from zoo.layers.attention import StepAttention
from zoo.layers.class_texts import ClassTexts
from zoo.layers.clip_conv import ClipConv
from zoo.layers.clip_summary import Departures, MeanAndChange
from zoo.layers.consensus import Consensus, MeanProbability
from zoo.layers.conv_norm import ConvNorm
from zoo.layers.flow_picture import FlowPicture
from zoo.layers.grid import PoolToGrid
from zoo.layers.min_max import MinMaxPixels
from zoo.layers.non_local import NonLocal
from zoo.layers.pixels import NormalizePixels
from zoo.layers.pooling import ClipPool
from zoo.layers.recurrent import Recurrent
from zoo.layers.soft_root import SoftRoot
from zoo.layers.standardise import Standardise
from zoo.layers.time_axis import FoldTime, UnfoldTime
from zoo.layers.transformer import TransformerBlock

__all__ = [
    "ClassTexts",
    "ClipConv",
    "ClipPool",
    "Consensus",
    "ConvNorm",
    "Departures",
    "FlowPicture",
    "FoldTime",
    "FusedAdam",
    "MeanAndChange",
    "MeanProbability",
    "MinMaxPixels",
    "NonLocal",
    "NormalizePixels",
    "PoolToGrid",
    "Recurrent",
    "SoftRoot",
    "Standardise",
    "StepAttention",
    "TransformerBlock",
    "UnfoldTime",
]
