"""Training recipes, as plain data."""

import math
from dataclasses import dataclass, field
from typing import Any

from zoo.errors import ZooError, require_between, require_flags, unknown
from zoo.video.views import Augment

LOSSES = ("labels", "cosine", "mmd", "soft_labels")
STRONG_AUGMENT = Augment(min_scale=0.5, aspect=1.33, colour=0.4)


@dataclass(frozen=True)
class Probe:
    """Solve for a linear classifier on cached features, with its penalty chosen on held-out clips.

    Attributes:
        tap: the tap that holds the frozen features. Axes between batch and channels are averaged.
        classifier: the name of the Dense layer that reads them.
        epochs: the most steps of the solver, each a pass over the features.
        part: as for a `Stage`.
        from_start: the classifier's first weights know something, so shrink towards them and not
            towards zero. How far to trust them is chosen with the penalty.
    """

    tap: str
    classifier: str
    name: str = "head"
    epochs: int = 200
    part: int | None = None
    from_start: bool = False

    def __post_init__(self) -> None:
        require_between(self, epochs=(1, math.inf))


@dataclass(frozen=True)
class Stage:
    """Train by gradient descent, and keep the epoch that is best on validation data.

    Attributes:
        objective: what a step learns from: `clips`, all the `views` of recordings, or windows of `chunks`.
        main: the user's settings apply to this stage, as they do to the last.
        part: train on the larger (0) or the smaller (1) of two parts of the clips that share no group.
        unfreeze: train the layers that the builder froze too.
        cached_taps: train only what follows these taps, on their cached values, with no augmentation.
        logits: train only what leads to this tap, which holds one stream's or each frame's logits.
        losses: which of a taught model's losses count, or of those on views.
        least_steps: an epoch goes round few clips again until it has this many steps.
        optimizer: `adamw`, `sgd` (with momentum 0.9).
        schedule: `cosine` (after a short warm-up), `step` or `constant`.
        decay_every, decay: the `step` schedule multiplies the rate by `decay` every so many epochs.
        clip_norm: shrink gradients whose norm is greater. 0 leaves them alone.
        patience: stop after this many epochs with no gain. 0 runs every epoch.
        tie: a later epoch, whose rate is lower, is kept if its score is less than this below the best.
        by_loss: the best epoch is the one with the least validation loss, whatever its accuracy.
    """

    name: str = "train"
    objective: str = "clips"
    main: bool = False
    part: int | None = None
    unfreeze: bool = False
    cached_taps: tuple[str, ...] = ()
    logits: str | None = None
    losses: tuple[str, ...] = LOSSES
    epochs: int = 30
    least_steps: int = 0
    batch_size: int = 16
    optimizer: str = "adamw"
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    schedule: str = "cosine"
    decay_every: int = 10
    decay: float = 0.1
    clip_norm: float = 0.0
    patience: int = 10
    tie: float = 0.0
    by_loss: bool = False
    augment: Augment = field(default=Augment(min_scale=0.7))

    def __post_init__(self) -> None:
        for name, choices in [
            ("objective", ("clips", "views", "chunks")),
            ("optimizer", ("adamw", "sgd")),
            ("schedule", ("cosine", "step", "constant")),
        ]:
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)
        counts = dict.fromkeys(("epochs", "batch_size", "decay_every"), (1, math.inf))
        amounts = dict.fromkeys(("learning_rate", "weight_decay", "clip_norm", "patience"), (0, math.inf))
        require_between(self, **counts, **amounts, decay=(0, 1))


@dataclass(frozen=True)
class Teaching:
    """How a student learns from a teacher, when it has one.

    Attributes:
        cosine: the weight of each tap's cell cosine.
        taps: the taps that it compares. By default, those of `middle`, `late` and `last` that both
            networks have, else `features`.
        grid: the most cells in time, height and width that a tap is compared on. None sets no limit.
        mmd: the weight of the MMD between the batches of `features`.
        soft_labels: the weight of the divergence from the teacher's class probabilities.
        standardise: give each of the teacher's channels a mean of 0 and a deviation of 1.
        views: how many fixed views of each clip the teacher sees.
        teacher_size: the side of the teacher's frames. By default, its own.
        progressive: switch on the cosine, the MMD and the labels one after another.
    """

    cosine: float = 30.0
    taps: tuple[str, ...] = ()
    grid: tuple[int, int, int] | None = (4, 14, 14)
    mmd: float = 0.0
    soft_labels: float = 0.0
    standardise: bool = True
    views: int = 8
    teacher_size: int | None = None
    progressive: bool = False

    def __post_init__(self) -> None:
        require_between(
            self, **dict.fromkeys(("cosine", "mmd", "soft_labels"), (0, math.inf)), views=(1, 1000)
        )
        if self.teacher_size is not None and not (type(self.teacher_size) is int and self.teacher_size > 0):
            raise ZooError(f"teacher_size is {self.teacher_size!r}. Give a whole number of pixels.")
        if isinstance(self.taps, str):
            object.__setattr__(self, "taps", tuple(self.taps.replace(",", " ").split()))
        if self.grid is not None and not (
            isinstance(self.grid, tuple | list)
            and [type(cells) is int and cells > 0 for cells in self.grid] == [True] * 3
        ):
            raise ZooError(f"grid is {self.grid!r}. Give three whole numbers, such as [4,14,14], or None.")


@dataclass(frozen=True)
class Detection:
    """How a timed model learns from windows of chunks.

    Attributes:
        window: the chunks in a training window.
        stability, similarity: the weights of the flow stability and temporal similarity losses.
        compare_steps: the similarity compares the streams' steps, and not their states.
        last_step: only a window's last chunk has a cross-entropy.
        apart: each stream's part of the classifier has its own cross-entropy, in place of their sum.
        mixup: blend each window's features and targets with another's, in a random share.
    """

    window: int = 32
    stability: float = 1.0
    similarity: float = 1.0
    compare_steps: bool = False
    last_step: bool = False
    apart: bool = True
    mixup: bool = True

    def __post_init__(self) -> None:
        require_between(self, window=(1, 10_000), stability=(0, math.inf), similarity=(0, math.inf))
        require_flags(
            compare_steps=self.compare_steps, last_step=self.last_step, apart=self.apart, mixup=self.mixup
        )


@dataclass(frozen=True)
class Contrast:
    """How a model with the taps `h`, `z` and `summary` learns from several views. `marnet` describes it."""

    view_loss: float = 1.0
    class_loss: float = 0.5
    margin: float = 1.0
    pair_by_label: bool = True

    def __post_init__(self) -> None:
        require_between(self, view_loss=(0, math.inf), class_loss=(0, math.inf), margin=(0.001, 2))
        require_flags(pair_by_label=self.pair_by_label)


@dataclass(frozen=True)
class Recipe:
    """The stages of `zoo train`, and those of `zoo train --finetune` where they differ.

    `alternatives` are changes to the builder's options. `zoo train` trains each too, and keeps the model
    that is best on validation data.
    """

    stages: tuple[Probe | Stage, ...] = (Stage(),)
    finetune: tuple[Probe | Stage, ...] | None = None
    teaching: Teaching = field(default=Teaching())
    detection: Detection = field(default=Detection())
    contrast: Contrast | None = None
    alternatives: tuple[dict[str, Any], ...] = ()

    @property
    def all_stages(self) -> tuple[Probe | Stage, ...]:
        return (*self.stages, *(self.finetune or ()))
