"""Pretrained weights: where they come from, and reading their files."""

from zoo.weights.fetching import fetch, skipped, skipping, verify
from zoo.weights.i3d_checkpoint import I3DCheckpoint
from zoo.weights.keras_file import load_keras_weights
from zoo.weights.kinetics400 import KINETICS_400
from zoo.weights.pretrained import Pretrained
from zoo.weights.tensors import TensorFile
from zoo.weights.timm import TimmFile
from zoo.weights.torch_file import TorchFile
from zoo.weights.xclip_file import XClipFile

__all__ = [
    "KINETICS_400",
    "I3DCheckpoint",
    "Pretrained",
    "TensorFile",
    "TimmFile",
    "TorchFile",
    "XClipFile",
    "fetch",
    "load_keras_weights",
    "skipped",
    "skipping",
    "verify",
]
