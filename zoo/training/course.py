"""What a stage of descent trains on, and how it is scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from zoo.records.manifest import StoredClip
from zoo.training.feed import Draw
from zoo.training.job import Outcome


class Course(ABC):
    """One objective, with its data.

    Attributes:
        network: the part of the model that trains.
        clips: all that the training draws may read.
        count: the draws in an epoch.
        validates: whether there is anything to validate on.
        coupled: the loss is no plain mean over draws, so even pieces of a batch must see all its rows.
    """

    network: keras.Model
    clips: Sequence[StoredClip]
    count: int
    validates: bool
    coupled = True

    @abstractmethod
    def dataset(self, plan: Callable[[], Iterable[Draw]]) -> tf.data.Dataset:
        """The (inputs, targets, weights) of each draw."""

    def rows(self, outputs: Any, targets: Any, weights: tf.Tensor) -> tuple:
        """What `terms` needs of each draw, batch first. Replicas send these to each other."""
        return outputs, targets, weights

    @abstractmethod
    def terms(self, *rows: Any) -> dict[str, tf.Tensor]:
        """The `loss` of a whole batch's rows, in any order, and whatever else is logged."""

    def validate(self, piece: int) -> dict[str, float]:
        """The scores of the present weights, computed `piece` clips at a time."""
        raise NotImplementedError

    def piece(self, batch_size: int) -> int:
        """How many of a batch's draws one device may compute at once."""
        return batch_size

    def review(self, outcome: Outcome) -> None:  # noqa: B027
        """Note in a finished stage's findings what the user should know."""
