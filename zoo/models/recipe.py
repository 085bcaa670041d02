"""Training recipes, as plain data."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Stage:
    """Train by gradient descent, and keep the epoch that is best on validation data.

    Attributes:
        unfreeze: train the layers that the builder froze too.
        cached_tap: train only what follows this tap, on its cached values, with no augmentation.
        optimizer: `adamw`, `sgd` (with momentum 0.9).
        schedule: `cosine` (after a short warm-up), `step` or `constant`.
        decay_every, decay: the `step` schedule multiplies the rate by `decay` every so many epochs.
        patience: stop after this many epochs with no gain. None runs every epoch.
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
    patience: int | None = 10
    augment: Augment = Augment(min_scale=0.7)


@dataclass(frozen=True)
class Recipe:
    """The stages of `zoo train`, and those of `zoo train --finetune` where they differ."""

    stages: tuple[Probe | Stage, ...] = (Stage(),)
    finetune: tuple[Probe | Stage, ...] | None = None
