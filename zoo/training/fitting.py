"""Datasets for plain `model.fit`."""

import itertools
import math
from collections.abc import Sequence

import tensorflow as tf

from zoo.errors import ZooError
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Stage
from zoo.objectives.soft_transfer import TaughtModel
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.training.feed import LABEL_SPEC, draws
from zoo.training.lessons import feed_for
from zoo.video.views import Augment


def for_fit(
    model: ActionModel,
    clips: Sequence[StoredClip],
    unlabelled: Sequence[StoredClip],
    batch_size: int,
    augment: Augment | None,
    seed: int,
) -> tf.data.Dataset:
    if not isinstance(batch_size, int) or batch_size < 1:
        raise ZooError(f"batch_size is {batch_size}, but it must be a whole number, 1 or more.")
    labels = model.card.label_numbers([clip.label for clip in clips])
    if any(clip.split != "test" for clip in clips):
        model.note_learning(clip.source for clip in (*clips, *unlabelled))
    if any(clip.split == "train" for clip in clips):
        if isinstance(model, TaughtModel) and model.frozen_tap() in list(model.blueprint.taps)[-1:]:
            raise ZooError("A teacher cannot teach a frozen network. Set `trainable` on each of its layers.")
        stages = [stage for stage in model.blueprint.recipe.all_stages if isinstance(stage, Stage)]
        feed = feed_for(model, clips, augment or (stages or [Stage()])[-1].augment, unlabelled)
        count, epochs = len(feed.clips), itertools.count()
        weighted = feed.dataset(lambda: draws(count, count, seed, next(epochs)))
        dataset = weighted.map(lambda frames, targets, _: (frames, targets))
    else:
        looks = pipeline.centre_looks(clips, model.spec)
        requests = [(*look, (label,)) for look, label in zip(looks, labels, strict=True)]
        count, dataset = len(clips), pipeline.read_views(model.spec, lambda: requests, (LABEL_SPEC,))
    steps = math.ceil(count / batch_size)
    return dataset.batch(batch_size).apply(tf.data.experimental.assert_cardinality(steps)).prefetch(2)
