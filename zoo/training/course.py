"""What a stage of descent trains on, and how it is scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from zoo.records.manifest import StoredClip
from zoo.training.feed import Draw


class Course(ABC):
    """One objective, with its data.

    Attributes:
        network: the part of the model that trains.
        clips: all that the training draws may read.
        count: the draws in an epoch.
        validates: whether there is anything to validate on.
        tie: a later epoch, whose rate is lower, is kept if its score is less than this below the best.
    """

    network: keras.Model
    clips: Sequence[StoredClip]
    count: int
    validates: bool
    tie = 0.0

    @abstractmethod
    def dataset(self, plan: Callable[[], Iterable[Draw]]) -> tf.data.Dataset:
        """The (inputs, targets, weights) of each draw."""

    @abstractmethod
    def terms(self, outputs: Any, targets: Any, weights: tf.Tensor) -> dict[str, tf.Tensor]:
        """A batch's `loss`, and whatever else is logged."""

    @abstractmethod
    def validate(self, piece: int) -> dict[str, float]:
        """The scores of the present weights, computed `piece` clips at a time."""

    def piece(self, batch_size: int) -> int:
        """How many of a batch's draws to compute at once."""
        return batch_size
