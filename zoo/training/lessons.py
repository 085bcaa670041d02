"""Training views with the teacher's features for them. The teacher sees each view once."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from zoo import storage
from zoo.errors import ZooError
from zoo.features.extraction import Features
from zoo.models.action_model import ActionModel
from zoo.objectives.soft_transfer import LABEL, TaughtModel
from zoo.progress import log
from zoo.records.manifest import StoredClip
from zoo.training.feed import Feed
from zoo.video.person import describe
from zoo.video.views import Augment, View, random_view

# Enough clips to measure each channel's mean and deviation.
_CLIPS_FOR_STATISTICS = 256


def feed_for(
    model: ActionModel,
    clips: Sequence[StoredClip],
    augment: Augment,
    unlabelled: Sequence[StoredClip] = (),
    teacher: Features | None = None,
) -> Feed:
    if isinstance(model, TaughtModel):
        return TaughtFeed(model, clips, augment, unlabelled, teacher or teacher_features(model))
    return Feed(model, clips, augment)


def teacher_features(model: TaughtModel) -> Features:
    """Load the teacher, and keep only its frozen graph."""
    return Features(model.lesson.teacher_network(), {"frames": model.lesson.teacher_spec}, model.precision)


class TaughtFeed(Feed):
    """Each clip has a few fixed views: frames, crop and flip. Only the student's colours change anew."""

    def __init__(
        self,
        model: TaughtModel,
        clips: Sequence[StoredClip],
        augment: Augment,
        unlabelled: Sequence[StoredClip],
        teacher: Features,
    ) -> None:
        super().__init__(model, clips, augment, unlabelled)
        self._lesson, self._teacher = model.lesson, teacher
        if (theirs := model.lesson.teacher_spec.person) not in (None, model.spec.person):
            raise ZooError(
                f"The teacher {model.lesson.teacher} takes frames {describe(theirs)}, but the data's are "
                f"{describe(model.spec.person)}. Convert the videos with its --person."
            )
        self._names = [hint.name for hint in model.lesson.hints]
        self._views = self._lesson.teaching.views
        log.info(
            f"{self._lesson.teacher} teaches from {self._views} views of each of {len(self.clips)} clips."
        )
        teacher.compute(
            [
                (clip, self._for_teacher(self._fixed(clip, n)))
                for clip in self.clips
                for n in range(self._views)
            ]
        )
        self._statistics = self._measure() if self._lesson.teaching.standardise else {}

    def _draw(self, number: int, rng: np.random.Generator) -> tuple[View, Any]:
        clip = self.clips[number]
        fresh, label = super()._draw(number, rng)
        view = self._fixed(clip, int(rng.integers(self._views)))
        features = self._teacher.read(clip, self._for_teacher(view))
        targets = {LABEL: label, **{name: features[name] for name in self._names}}
        return dataclasses.replace(view, colour=fresh.colour), targets

    def _target_spec(self) -> Any:
        features = {name: tf.TensorSpec(self._teacher.shapes[name], tf.float16) for name in self._names}
        return {LABEL: super()._target_spec(), **features}

    def _prepare(self, targets: Any) -> Any:
        ready = {name: tf.cast(targets[name], tf.float32) for name in self._names}
        for name, (mean, deviation) in self._statistics.items():
            ready[name] = (ready[name] - mean) * (1 / deviation)
        return {**targets, **ready}

    def _fixed(self, clip: StoredClip, number: int) -> View:
        """Seeded by the clip alone, so that other runs and seeds find its features in the cache."""
        rng = np.random.default_rng(int(storage.fingerprint(clip.digest, number), 16))
        plain = dataclasses.replace(self.augment, colour=0)
        return random_view(self.spec, clip.duration, clip.height, clip.width, plain, rng)

    def _for_teacher(self, view: View) -> View:
        """A teacher with a fixed number of frames takes them evenly from the student's."""
        count = self._lesson.teacher_spec.frames
        places = ((np.arange(count) + 0.5) * len(view.times) / count).astype(int)
        return dataclasses.replace(view, times=view.times[places])

    def _measure(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        sample = self.clips[:: -(-len(self.clips) // _CLIPS_FOR_STATISTICS)]
        moments: dict[str, Any] = {hint.name: 0 for hint in self._lesson.hints if hint.tap}
        for clip in sample:
            features = self._teacher.read(clip, self._for_teacher(self._fixed(clip, 0)))
            for name in moments:
                cells = features[name].reshape(-1, features[name].shape[-1]).astype(np.float32)
                moments[name] += np.array([cells.mean(0), np.square(cells).mean(0)], float) / len(sample)
        statistics = {}
        for name, (mean, square) in moments.items():
            variance = np.maximum(square - mean**2, 0)
            # The floor keeps a channel that hardly ever fires from ruling the cells where it does.
            deviation = np.sqrt(variance + 0.01 * variance.mean() + 1e-12)
            statistics[name] = mean.astype(np.float32), deviation.astype(np.float32)
        return statistics
