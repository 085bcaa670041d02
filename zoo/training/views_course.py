"""Learning from whole recordings: every view of each, at the same moments."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.models.action_model import as_keras, in_order
from zoo.models.recipe import Stage
from zoo.objectives import multi_view
from zoo.progress import log
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.records.recordings import by_recording
from zoo.training.course import Course
from zoo.training.feed import Draw
from zoo.training.job import Job, Outcome
from zoo.training.stepper import clips_that_fit
from zoo.video.views import centre_view, random_view

# An embedding with less spread than this has collapsed.
LEAST_SPREAD = 0.1


class ViewsCourse(Course):
    """The loss `views` is the recipe's contrast, and `guesses` follows the job's class probabilities."""

    validates = False  # with no labels, there is no score to choose by

    def __init__(self, stage: Stage, job: Job) -> None:
        self._stage, self._job, model = stage, job, job.model
        self.clips = [*job.train, *job.unlabelled]
        self._recordings = by_recording(self.clips)
        self._unlabelled = set(job.unlabelled)
        self.count, self._views = len(self._recordings), max(map(len, self._recordings))
        self._contrast = model.blueprint.recipe.contrast if "views" in stage.losses else None
        outputs = {tap: model.tap(tap) for tap in multi_view.TAPS} if self._contrast else {}
        if "guesses" in stage.losses:
            outputs["logits"] = model.output
        if self._contrast and self._views == 1:
            log.warning("No recording has two views, so the view loss has nothing to learn from.")
        inputs = (
            in_order({tap: model.tap(tap) for tap in stage.cached_taps}) if stage.cached_taps else model.input
        )
        self.network = multi_view.OnViews(keras.Model(inputs, outputs))
        self._cached = {tap: job.features(tap).views for tap in stage.cached_taps}
        for features in self._cached.values():
            features.compute([look for views in self._recordings for look in self._looks(views, None)])

    def dataset(self, plan: Callable[[], Iterable[Draw]]) -> tf.data.Dataset:
        model = self._job.model
        extras = (
            {"kind": tf.TensorSpec([], tf.int32), "guess": tf.TensorSpec([len(model.card.classes)])},
            tf.TensorSpec([]),
        )

        def requests() -> Iterator[tuple]:
            for number, rng in plan():
                looks = self._looks(self._recordings[number], None if self._cached else rng)
                # Repeats fill the places of missing views, since zeros would upset batch norm.
                for place in range(self._views):
                    yield *looks[place % len(looks)], (self._targets(number), float(place < len(looks)))

        def cached() -> Iterator[tuple]:
            for clip, view, values in requests():
                taps = {
                    tap: each.read(clip, view)[tap].astype(np.float32) for tap, each in self._cached.items()
                }
                yield in_order(taps), *values

        if self._cached:
            specs = in_order({tap: tf.TensorSpec(each.shapes[tap]) for tap, each in self._cached.items()})
            views = tf.data.Dataset.from_generator(cached, output_signature=(specs, *extras))
        else:
            views = pipeline.read_views(model.card.inputs, requests, extras)
            views = views.map(lambda inputs, *values: (as_keras(inputs), *values))
        return views.batch(self._views, drop_remainder=True)

    def terms(self, *rows: Any) -> dict[str, tf.Tensor]:
        outputs, targets, weights = rows
        terms = {"loss": 0.0}
        if self._contrast:
            terms = multi_view.contrast_terms(outputs, targets["kind"][:, 0], weights, self._contrast)
        if "logits" in outputs:
            terms["guesses"] = multi_view.soft_label_loss(outputs["logits"], targets["guess"][:, 0], weights)
            terms["loss"] += terms["guesses"]
        return terms

    def piece(self, batch_size: int) -> int:
        fits = batch_size if self._cached else clips_that_fit(self._job.model) // self._views
        return min(batch_size, max(fits, 2))  # batch norm on one recording would erase what marks it

    def review(self, outcome: Outcome) -> None:
        if self._contrast and outcome.history:
            spread = outcome.history[-1]["spread"]
            outcome.findings["collapsed"] = spread < LEAST_SPREAD
            if spread < LEAST_SPREAD:
                log.warning(
                    f"The embedding has collapsed: its spread is {spread:.3f}, so frames look alike to it. "
                    "Raise class_loss, lower --learning_rate, or check that the videos differ."
                )

    def _looks(self, views: list[StoredClip], rng: np.random.Generator | None) -> list[pipeline.Look]:
        spec, duration = self._job.model.spec, min(clip.duration for clip in views)
        if rng is None:
            return [(clip, centre_view(spec, duration, clip.height, clip.width)) for clip in views]
        drawn = [
            random_view(spec, duration, clip.height, clip.width, self._stage.augment, rng) for clip in views
        ]
        return [
            (c, dataclasses.replace(view, times=drawn[0].times)) for c, view in zip(views, drawn, strict=True)
        ]

    def _targets(self, number: int) -> dict[str, Any]:
        clip, card = self._recordings[number][0], self._job.model.card
        labelled = (
            clip.label and clip not in self._unlabelled and self._contrast and self._contrast.pair_by_label
        )
        return {
            "kind": card.label_numbers([clip.label])[0] if labelled else len(card.classes) + number,
            "guess": self._job.guesses.get(clip, np.zeros(len(card.classes))),
        }
