"""Learning a label for each clip, alone or from a teacher."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.features.extraction import TapValues, mean_of_steps, read_taps
from zoo.models.action_model import as_keras, in_order
from zoo.models.recipe import Probe, Stage
from zoo.objectives.labels import label_terms
from zoo.objectives.soft_transfer import TaughtModel
from zoo.records import pipeline
from zoo.training.course import Course
from zoo.training.feed import CachedFeed, Draw
from zoo.training.job import Job
from zoo.training.probe_logits import ProbeLogits
from zoo.training.scores import held_out_scores
from zoo.training.stepper import clips_that_fit


class ClipCourse(Course):
    def __init__(self, stage: Stage, job: Job) -> None:
        self._stage, self._job, model = stage, job, job.model
        self._cached = {tap: _values(tap, stage, job) for tap in stage.cached_taps}
        for features in self._cached.values():
            features.compute(job.train + job.validation)
        self._feed = CachedFeed(model, job.train, self._cached) if self._cached else job.feed(stage.augment)
        self.network = model.after(stage.cached_taps) if self._cached else model
        if stage.logits:
            self.network, self._feed.inputs = model.before(stage.logits), model.inputs_of(stage.logits)
        self.clips, self.count = self._feed.clips, len(self._feed.clips)
        # Accuracy says nothing about a stage that does not learn from labels.
        self.validates = bool(job.validation) and "labels" in stage.losses
        teaching = self.network.lesson.teaching if isinstance(self.network, TaughtModel) else None
        self.coupled = bool(teaching and teaching.mmd and "mmd" in stage.losses)
        self._infer = tf.function(self._logits, reduce_retracing=True, autograph=False)

    def dataset(self, plan: Callable[[], Iterable[Draw]]) -> tf.data.Dataset:
        return self._feed.dataset(plan)

    def rows(self, outputs: Any, targets: Any, weights: tf.Tensor) -> tuple:
        if isinstance(self.network, TaughtModel):
            return self.network.rows(outputs, targets, weights, self._stage.losses)
        return outputs, targets, weights

    def terms(self, *rows: Any) -> dict[str, tf.Tensor]:
        if isinstance(self.network, TaughtModel):
            logits, labels, weights, hints = rows
            return self.network.terms(logits, labels, weights, hints, self._stage.losses)
        return label_terms(*rows)

    def validate(self, piece: int) -> dict[str, float]:
        clips, arrange = self._job.validation, in_order if self._cached else as_keras
        if self._cached:
            batches = read_taps(self._cached, clips)
        else:
            batches = pipeline.batches(
                pipeline.centre_looks(clips, self._feed.spec), self._feed.inputs, piece
            )
        logits = np.concatenate([self._infer(arrange(batch)) for batch in batches])
        logits = mean_of_steps(logits)  # they may be each frame's
        return held_out_scores(logits, self._job.labels(clips))

    def piece(self, batch_size: int) -> int:
        return batch_size if self._cached else min(batch_size, clips_that_fit(self._job.model))

    def _logits(self, inputs: Any) -> tf.Tensor:
        with self._job.model.in_precision():
            return tf.cast(self.network(inputs, training=False), tf.float32)


def _values(tap: str, stage: Stage, job: Job) -> TapValues:
    """Where the tap is a probe's classifier, its logits come from the probe's cached features."""
    for probe, outcome in job.earlier:
        if isinstance(probe, Probe) and probe.classifier == job.model.blueprint.taps.get(tap):
            return ProbeLogits(probe, job, outcome.chosen["penalty"] if stage.part is None else None)
    return job.features(tap)
