"""What the stages of one run share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from zoo.features.extraction import FeaturesOf
from zoo.models.action_model import ActionModel
from zoo.records.manifest import StoredClip
from zoo.training.checkpoint import Arrays
from zoo.training.feed import Feed
from zoo.video.views import Augment


@dataclass
class Outcome:
    """A finished stage: the epochs that it ran, the settings that it chose, and each epoch's scores.

    A recipe's last stage also has the rule for `events` that was chosen after it.
    """

    stage: str
    epochs: int
    chosen: dict[str, Any]
    history: list[dict[str, float]]
    events: dict[str, Any] = field(default_factory=dict)


@dataclass
class Job:
    """One stage's work.

    Attributes:
        repeat: in a refit, what this stage chose the first time. There is then no validation data.
        resume: the state and arrays that the stage last gave to `save`.
        feed: gives the training clips under an augmentation.
        log_epoch: takes an epoch's number and scores.
    """

    model: ActionModel
    train: list[StoredClip]
    validation: list[StoredClip]
    seed: int
    features: FeaturesOf
    feed: Callable[[Augment], Feed]
    save: Callable[[dict[str, Any], Callable[[], Arrays]], None]
    log_epoch: Callable[[int, dict[str, float]], None]
    repeat: dict[str, Any] = field(default_factory=dict)
    resume: tuple[dict[str, Any], Arrays] | None = None

    def labels(self, clips: list[StoredClip]) -> list[int]:
        return self.model.card.label_numbers([clip.label for clip in clips])
