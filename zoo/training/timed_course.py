"""Learning a label for each chunk."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from zoo.features.chunks import chunk_features
from zoo.models.recipe import Stage
from zoo.objectives.online import OnlineModel
from zoo.progress import log
from zoo.training.course import Course
from zoo.training.feed import Draw
from zoo.training.job import Job
from zoo.training.stretches import HELD_OUT_SHARE, hold_out, whole_videos
from zoo.training.timed_evaluation import chunk_scores, probabilities_from_features
from zoo.training.windows import Windows


class TimedCourse(Course):
    def __init__(self, stage: Stage, job: Job) -> None:
        assert isinstance(job.model, OnlineModel)
        self.network = self._model = job.model
        self.clips = job.train
        train, self._held = (
            (whole_videos(job.train), []) if job.repeat else hold_out(job.train, job.validation)
        )
        if self._held and self._held[0].first:
            log.info(
                f"No held-out video has an action, so validating on the last {HELD_OUT_SHARE:.0%} of each."
            )
        features = chunk_features(job.model, job.train + job.validation, job.features)
        self._windows = Windows(job.model, features, train)
        self._windows.standardise()
        self._score = probabilities_from_features(job.model, features)
        self._truth = [stretch.targets(job.model.card) for stretch in self._held]
        self.count, self.validates = self._windows.count, bool(self._held)

    def dataset(self, plan: Callable[[], Iterable[Draw]]) -> tf.data.Dataset:
        return self._windows.dataset(plan, self._model.detection.mixup)

    def terms(self, *rows: Any) -> dict[str, tf.Tensor]:
        return self._model.terms(*rows)

    def validate(self, piece: int) -> dict[str, float]:
        scores = chunk_scores(self._model.card, self._truth, [self._score(stretch) for stretch in self._held])
        return {"map": scores["map"] or 0.0, "loss": scores["loss"]}
