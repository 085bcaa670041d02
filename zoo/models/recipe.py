"""Training recipes, as plain data."""

import math
from dataclasses import dataclass, field

from zoo.errors import require_between, unknown
from zoo.video.views import Augment


@dataclass(frozen=True)
class Probe:
    """Solve for a linear classifier on cached features, with its penalty chosen on held-out clips.

    Attributes:
        tap: the tap that holds the frozen features. Axes between batch and channels are averaged.
        classifier: the name of the Dense layer that reads them.
        epochs: the most steps of the solver, each a pass over the features.
    """

    tap: str
    classifier: str
    name: str = "head"
    epochs: int = 200

    def __post_init__(self) -> None:
        require_between(self, epochs=(1, math.inf))


@dataclass(frozen=True)
class Stage:
    """Train by gradient descent, and keep the epoch that is best on validation data.

    Attributes:
        unfreeze: train the layers that the builder froze too.
        cached_tap: train only what follows this tap, on its cached values, with no augmentation.
        optimizer: `adamw`, `sgd` (with momentum 0.9).
        schedule: `cosine` (after a short warm-up), `step` or `constant`.
        decay_every, decay: the `step` schedule multiplies the rate by `decay` every so many epochs.
        clip_norm: shrink gradients whose norm is greater. 0 leaves them alone.
        patience: stop after this many epochs with no gain. 0 runs every epoch.
    """

    name: str = "train"
    unfreeze: bool = False
    cached_tap: str | None = None
    epochs: int = 30
    batch_size: int = 16
    optimizer: str = "adamw"
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    schedule: str = "cosine"
    decay_every: int = 10
    decay: float = 0.1
    clip_norm: float = 0.0
    patience: int = 10
    augment: Augment = field(default=Augment(min_scale=0.7))

    def __post_init__(self) -> None:
        for name, choices in [("optimizer", ("adamw", "sgd")), ("schedule", ("cosine", "step", "constant"))]:
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)
        counts = dict.fromkeys(("epochs", "batch_size", "decay_every"), (1, math.inf))
        amounts = dict.fromkeys(("learning_rate", "weight_decay", "clip_norm", "patience"), (0, math.inf))
        require_between(self, **counts, **amounts, decay=(0, 1))


@dataclass(frozen=True)
class Recipe:
    """The stages of `zoo train`, and those of `zoo train --finetune` where they differ."""

    stages: tuple[Probe | Stage, ...] = (Stage(),)
    finetune: tuple[Probe | Stage, ...] | None = None
