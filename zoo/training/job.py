"""What the stages of one run share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo import registry, storage
from zoo.features.extraction import FeaturesOf
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Probe, Stage
from zoo.records.manifest import StoredClip
from zoo.training.checkpoint import Arrays
from zoo.training.feed import Feed
from zoo.training.team import Team
from zoo.video.views import Augment


@dataclass(frozen=True)
class Trained:
    """The result of `zoo.train`: the new version, the Keras model, and its scores.

    Every worker gets one, but `version` is in the registry of the worker that `is_chief`.
    """

    version: registry.Version
    model: ActionModel
    metrics: dict[str, Any]
    is_chief: bool = True

    @classmethod
    def by_chief(cls, team: Team, model: ActionModel, register: Callable[[], "Trained"]) -> "Trained":
        """The chief scores and registers the model, and tells the others."""
        with team.together():
            own = register() if team.is_chief else None
        told = own and (own.version.name, own.version.number, str(own.version.path), own.metrics)
        name, number, path, metrics = team.from_each(told)[0]
        return own or cls(registry.Version(name, number, storage.locate(path)), model, metrics, False)


@dataclass
class Outcome:
    """A finished stage: the epochs that it ran, the settings that it chose, and each epoch's scores.

    Attributes:
        best: its best scores on validation data.
        findings: what goes into the run's metrics.
        held_out: cross-validated `logits` and their `labels`, as lists, which serve to calibrate.
        events, calibration: for a recipe's last stage, what was chosen for the card after it.
    """

    stage: str
    epochs: int
    chosen: dict[str, Any]
    history: list[dict[str, float]]
    best: dict[str, float] = field(default_factory=dict)
    findings: dict[str, Any] = field(default_factory=dict)
    events: dict[str, Any] = field(default_factory=dict)
    calibration: dict[str, Any] = field(default_factory=dict)
    held_out: dict[str, list] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Without `held_out`, which is large and is used as soon as the stage ends."""
        return {name: value for name, value in vars(self).items() if name != "held_out"}


@dataclass
class Job:
    """One stage's work.

    Attributes:
        repeat: in a refit, what this stage chose the first time. There is then no validation data.
        resume: the state and arrays that the stage last gave to `save`.
        feed: gives the training clips under an augmentation.
        log_epoch: takes an epoch's number and scores.
        earlier: the recipe's finished stages.
        guesses: in adaptation, the class probabilities to learn for each clip.
    """

    model: ActionModel
    train: list[StoredClip]
    validation: list[StoredClip]
    seed: int
    features: FeaturesOf
    feed: Callable[[Augment], Feed]
    save: Callable[[dict[str, Any], Callable[[], Arrays]], None]
    log_epoch: Callable[[int, dict[str, float]], None]
    earlier: list[tuple[Probe | Stage, Outcome]] = field(default_factory=list)
    unlabelled: Sequence[StoredClip] = ()
    guesses: dict[StoredClip, np.ndarray] = field(default_factory=dict)
    repeat: dict[str, Any] = field(default_factory=dict)
    resume: tuple[dict[str, Any], Arrays] | None = None
    team: Team = field(default_factory=Team)

    def labels(self, clips: list[StoredClip]) -> list[int]:
        return self.model.card.label_numbers([clip.label for clip in clips])
