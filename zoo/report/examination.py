"""What scoring a model found, as plain data from which a report is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.card import ModelCard
from zoo.records.manifest import StoredClip


@dataclass(frozen=True)
class ClipDetails:
    """A row for each clip.

    Attributes:
        labels: the number of its true class.
        features: its pooled values at the frozen `taps`. With no taps, its logits.
        attention: each frame's weight, if the model has them.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    features: np.ndarray
    taps: tuple[str, ...] = ()
    attention: np.ndarray | None = None

    @property
    def bounds(self) -> np.ndarray:
        """Each clip's first row, and then the number of rows."""
        return np.arange(len(self.labels) + 1)


@dataclass(frozen=True)
class TimedDetails:
    """A (chunks, classes) array for each video. The targets are multi-hot, and empty where ambiguous."""

    targets: Sequence[np.ndarray]
    probabilities: Sequence[np.ndarray]

    @property
    def bounds(self) -> np.ndarray:
        """Each video's first chunk when all are joined, and then the number of chunks."""
        return np.cumsum([0, *map(len, self.targets)])


@dataclass(frozen=True)
class Examination:
    """A model's metrics on some clips, and what it said of each.

    Attributes:
        near_duplicates: pairs of a scored clip and one like it that was learnt from.
    """

    card: ModelCard
    clips: Sequence[StoredClip]
    metrics: dict[str, Any]
    details: ClipDetails | TimedDetails
    near_duplicates: Sequence[tuple[StoredClip, StoredClip]] = ()
