"""A stage of gradient descent, with early stopping and exact resuming."""

import dataclasses
import functools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from zoo.models.recipe import Stage
from zoo.progress import bar, log
from zoo.records import pipeline
from zoo.training.course import Course
from zoo.training.feed import Draw, draws
from zoo.training.job import Job, Outcome
from zoo.training.optimizers import build_optimizer
from zoo.training.scores import merit
from zoo.training.stepper import Stepper
from zoo.training.team import CommonError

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
    def __init__(self, stage: Stage, job: Job, course: Course) -> None:
        self.stage, self.job, self.course, self.network = stage, job, course, course.network
        if not self.network.trainable_weights:
            raise CommonError(f"Stage {stage.name!r} has nothing to train: every layer is frozen.")
        self.batch_size = min(stage.batch_size, course.count)
        self.shares = job.team.shares(self.batch_size)
        self.steps_per_epoch = max(math.ceil(course.count / self.batch_size), stage.least_steps)
        self.epochs = job.repeat.get("best_epoch", stage.epochs)
        self.optimizer = build_optimizer(stage, self.steps_per_epoch, self.network.trainable_weights)
        self.state = _State(min(job.team.from_each(course.piece(self.batch_size))))
        self.best: list[np.ndarray] = []

    def run(self, keep_start: bool) -> Outcome:
        """Train. With `keep_start`, the weights stay as they are unless some epoch beats them."""
        if self.job.resume:
            state, arrays = self.job.resume
            self.state, self.best = _State(**state), arrays["best"]
            for variable, value in zip(self.optimizer.variables, arrays["optimizer"], strict=True):
                variable.assign(value)
        elif keep_start and self.course.validates:
            self._validate(epoch=0)
        if self.state.piece < max(map(len, self.shares)):
            log.info(f"Accumulating each batch of {self.batch_size} in pieces of {self.state.piece} clips.")
        with pipeline.naming_damage(self.course.clips), self.job.model.in_precision():
            self._train()
        if self.best:
            self.network.set_weights(self.best)
            log.info(f"{self.stage.name}: keeping epoch {self.state.best_epoch}, the best on validation.")
        ran = len(self.state.history)
        chosen = {"best_epoch": self.state.best_epoch if self.best else ran}
        outcome = Outcome(self.stage.name, ran, chosen, self.state.history, self.state.best_scores or {})
        self.course.review(outcome)
        return outcome

    def _train(self) -> None:
        state, course = self.state, self.course
        stepper = Stepper(
            self.network,
            self.optimizer,
            state.piece,
            course.terms,
            rows=course.rows,
            coupled=course.coupled,
            team=self.job.team,
            shares=self.shares,
        )
        stream = iter(self._batches())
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
            if self.course.validates:
                scores |= {f"val_{name}": score for name, score in self._validate(epoch).items()}
            state.totals = {}
            state.history.append(scores)
            self._save()
            self.job.log_epoch(epoch, scores)
            shown = ", ".join(f"{name} {score:.3f}" for name, score in scores.items() if "mean" not in name)
            log.info(f"{self.stage.name} {epoch}/{self.epochs}: {shown}")

    def _batches(self) -> tf.data.Dataset:
        """This worker's share of each batch. It reads nothing else."""
        length = self.steps_per_epoch * self.batch_size
        first, start = divmod(self.state.step * self.batch_size, length)
        own = {place for replica in self.job.team.own for place in self.shares[replica]}

        def plan() -> Iterator[Draw]:
            for epoch in range(first, self.epochs):
                every = draws(self.course.count, length, self.job.seed, epoch, start if epoch == first else 0)
                yield from (draw for place, draw in enumerate(every) if place % self.batch_size in own)

        return self.course.dataset(plan).batch(len(own), drop_remainder=True).prefetch(2)

    def _validate(self, epoch: int) -> dict[str, float]:
        state, rate = self.state, functools.partial(merit, by_loss=self.stage.by_loss)
        scores = self.job.team.from_chief(lambda: self.course.validate(state.piece))
        self._require_finite(scores["loss"], epoch)
        if state.best_scores is None or rate(scores) > rate(state.best_scores):
            state.best_scores = scores
        if state.best_scores is scores or rate(scores)[0] > rate(state.best_scores)[0] - self.stage.tie:
            state.best_epoch, self.best = epoch, self.network.get_weights()
        return scores

    def _out_of_patience(self) -> bool:
        idle = len(self.state.history) - self.state.best_epoch
        return bool(self.course.validates and self.stage.patience and idle >= self.stage.patience)

    def _require_finite(self, loss: float, epoch: int) -> None:
        if not math.isfinite(loss):
            raise CommonError(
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
