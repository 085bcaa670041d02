"""A stage of gradient descent, with early stopping and exact resuming."""

import dataclasses
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.errors import ZooError
from zoo.models.recipe import Stage
from zoo.objectives.labels import label_terms
from zoo.objectives.soft_transfer import TaughtModel
from zoo.progress import bar, log
from zoo.records import pipeline
from zoo.training.feed import CachedFeed, Draw, draws
from zoo.training.job import Job, Outcome
from zoo.training.optimizers import build_optimizer
from zoo.training.scores import held_out_scores, merit
from zoo.training.stepper import Stepper, clips_that_fit

_SAVE_WITHIN_EPOCH_SECONDS = 300


@dataclass
class _State:
    piece: int
    step: int = 0
    totals: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_scores: dict[str, float] | None = None


class Descent:
    def __init__(self, stage: Stage, job: Job) -> None:
        if "labels" not in stage.losses:  # accuracy says nothing about such a stage
            job = dataclasses.replace(job, validation=[])
        self.stage, self.job, model = stage, job, job.model
        self.network = model.after(stage.cached_tap) if stage.cached_tap else model
        if not self.network.trainable_weights:
            raise ZooError(f"Stage {stage.name!r} has nothing to train: every layer is frozen.")
        self.cached = job.features(stage.cached_tap) if stage.cached_tap else None
        self.feed = CachedFeed(model, job.train, self.cached) if self.cached else job.feed(stage.augment)
        self.batch_size = min(stage.batch_size, len(self.feed.clips))
        self.steps_per_epoch = math.ceil(len(self.feed.clips) / self.batch_size)
        self.epochs = job.repeat.get("best_epoch", stage.epochs)
        self.optimizer = build_optimizer(stage, self.steps_per_epoch, self.network.trainable_weights)
        fits = self.batch_size if self.cached else clips_that_fit(model)
        self.state = _State(min(self.batch_size, fits))
        self.best: list[np.ndarray] = []
        if isinstance(model, TaughtModel) and model.lesson.teaching.mmd:
            self.state.piece = max(self.state.piece, 2)  # the MMD of one clip is always zero
        self._infer = tf.function(self._logits, reduce_retracing=True, autograph=False)

    def run(self, keep_start: bool) -> Outcome:
        """Train. With `keep_start`, the weights stay as they are unless some epoch beats them."""
        if self.cached:
            self.cached.compute(self.job.train + self.job.validation)
        if self.job.resume:
            state, arrays = self.job.resume
            self.state, self.best = _State(**state), arrays["best"]
            for variable, value in zip(self.optimizer.variables, arrays["optimizer"], strict=True):
                variable.assign(value)
        elif keep_start and self.job.validation:
            self._validate(epoch=0)
        if self.state.piece < self.batch_size:
            log.info(f"Accumulating each batch of {self.batch_size} in pieces of {self.state.piece} clips.")
        with pipeline.naming_damage(self.feed.clips), self.job.model.in_precision():
            self._train()
        if self.best:
            self.network.set_weights(self.best)
            log.info(f"{self.stage.name}: keeping epoch {self.state.best_epoch}, the best on validation.")
        ran = len(self.state.history)
        chosen = {"best_epoch": self.state.best_epoch if self.best else ran}
        return Outcome(self.stage.name, ran, chosen, self.state.history)

    def _train(self) -> None:
        state = self.state
        stepper = Stepper(self.network, self.optimizer, state.piece, self._terms)
        stream = iter(self._dataset().batch(self.batch_size, drop_remainder=True).prefetch(2))
        while (epoch := len(state.history) + 1) <= self.epochs and not self._out_of_patience():
            saved = time.monotonic()
            steps = range(state.step, epoch * self.steps_per_epoch)
            for _ in bar(steps, f"{self.stage.name} {epoch}/{self.epochs}", unit="step"):
                scores = stepper.step(*next(stream))
                self._require_finite(scores["loss"], epoch)
                state.step, state.piece = state.step + 1, stepper.piece
                state.totals = {name: state.totals.get(name, 0) + score for name, score in scores.items()}
                if time.monotonic() > saved + _SAVE_WITHIN_EPOCH_SECONDS:
                    self._save()
                    saved = time.monotonic()
            scores = {name: total / self.steps_per_epoch for name, total in state.totals.items()}
            if self.job.validation:
                scores |= {f"val_{name}": score for name, score in self._validate(epoch).items()}
            state.totals = {}
            state.history.append(scores)
            self._save()
            self.job.log_epoch(epoch, scores)
            shown = ", ".join(f"{name} {score:.3f}" for name, score in scores.items() if "mean" not in name)
            log.info(f"{self.stage.name} {epoch}/{self.epochs}: {shown}")

    def _dataset(self) -> tf.data.Dataset:
        length = self.steps_per_epoch * self.batch_size
        first, start = divmod(self.state.step * self.batch_size, length)

        def plan() -> Iterator[Draw]:
            for epoch in range(first, self.epochs):
                yield from draws(
                    len(self.feed.clips), length, self.job.seed, epoch, start if epoch == first else 0
                )

        return self.feed.dataset(plan)

    def _validate(self, epoch: int) -> dict[str, float]:
        clips, spec, state = self.job.validation, self.job.model.spec, self.state
        if self.cached:
            inputs = self.cached.batches(clips)
        else:
            inputs = pipeline.batches(pipeline.centre_looks(clips, spec), spec, state.piece)
        scores = held_out_scores(np.concatenate([self._infer(x) for x in inputs]), self.job.labels(clips))
        self._require_finite(scores["loss"], epoch)
        if state.best_scores is None or merit(scores) > merit(state.best_scores):
            state.best_epoch, state.best_scores, self.best = epoch, scores, self.network.get_weights()
        return scores

    def _terms(self, outputs: Any, targets: Any, weights: tf.Tensor) -> dict[str, tf.Tensor]:
        if isinstance(self.network, TaughtModel):
            return self.network.terms(outputs, targets, weights, self.stage.losses)
        return label_terms(outputs, targets, weights)

    def _logits(self, inputs: tf.Tensor) -> tf.Tensor:
        with self.job.model.in_precision():
            return tf.cast(self.network(inputs, training=False), tf.float32)

    def _out_of_patience(self) -> bool:
        idle = len(self.state.history) - self.state.best_epoch
        return bool(self.job.validation and self.stage.patience and idle >= self.stage.patience)

    def _require_finite(self, loss: float, epoch: int) -> None:
        if not math.isfinite(loss):
            raise ZooError(
                f"The loss became NaN or infinite in epoch {epoch} of stage {self.stage.name!r}, so nothing "
                f"was registered. Try a --learning_rate below {self.stage.learning_rate:g}."
            )

    def _save(self) -> None:
        self.job.save(
            dataclasses.asdict(self.state),
            lambda: {
                "optimizer": [variable.numpy() for variable in self.optimizer.variables],
                "best": self.best,
            },
        )
