"""Pretrained weights: where they come from, and reading their files."""

from zoo.weights.fetching import fetch, skipped, skipping
from zoo.weights.pretrained import Pretrained
from zoo.weights.timm import TimmFile

__all__ = ["Pretrained", "TimmFile", "fetch", "skipped", "skipping"]
