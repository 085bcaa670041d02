"""Datasets for plain `model.fit`."""

import itertools
import math
from collections.abc import Sequence

import tensorflow as tf

from zoo.errors import ZooError
from zoo.features.chunks import chunk_features
from zoo.models.action_model import ActionModel, as_keras
from zoo.models.recipe import Stage
from zoo.objectives.online import OnlineModel
from zoo.objectives.soft_transfer import TaughtModel
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.training.feed import LABEL_SPEC, draws
from zoo.training.lessons import feed_for
from zoo.training.stretches import whole_videos
from zoo.training.windows import Windows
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
    replicas = model.distribute_strategy.num_replicas_in_sync
    if batch_size % replicas:
        raise ZooError(
            f"Keras cannot share a batch_size of {batch_size} among {replicas} devices. Give a multiple."
        )
    labels = model.card.label_numbers([label for clip in clips for label in clip.labels])
    if any(clip.split != "test" for clip in clips):
        model.note_learning(clip.source for clip in (*clips, *unlabelled))
    if isinstance(model, OnlineModel):
        if augment:
            raise ZooError("A timed model learns from cached features, so it takes no augment. Leave it out.")
        return _timed(model, clips, batch_size, seed)
    if any(clip.split == "train" for clip in clips):
        if isinstance(model, TaughtModel) and set(list(model.blueprint.taps)[-1:]) & set(model.frozen_taps()):
            raise ZooError("A teacher cannot teach a frozen network. Set `trainable` on each of its layers.")
        stages = [stage for stage in model.blueprint.recipe.all_stages if isinstance(stage, Stage)]
        feed = feed_for(model, clips, augment or (stages or [Stage()])[-1].augment, unlabelled)
        count, epochs = _epoch_length(model, len(feed.clips), batch_size), itertools.count()
        weighted = feed.dataset(lambda: draws(len(feed.clips), count, seed, next(epochs)))
        dataset = weighted.map(lambda frames, targets, _: (frames, targets))
    else:
        looks = pipeline.centre_looks(clips, model.spec)
        requests = [(*look, (label,)) for look, label in zip(looks, labels, strict=True)]
        views = pipeline.read_views(model.card.inputs, lambda: requests, (LABEL_SPEC,))
        count, dataset = len(clips), views.map(lambda inputs, label: (as_keras(inputs), label))
        if count < replicas:
            raise ZooError(f"Keras cannot share {count} clips among {replicas} devices. Use zoo.evaluate.")
        batch_size = min(batch_size, count - count % replicas)  # Keras needs a first batch that splits evenly
    return _batched(dataset, count, batch_size)


def _timed(model: OnlineModel, clips: Sequence[StoredClip], batch_size: int, seed: int) -> tf.data.Dataset:
    windows = Windows(model, chunk_features(model, clips), whole_videos(clips))
    if not any(clip.split == "train" for clip in clips):
        return _batched(windows.whole(), len(clips), 1)
    windows.standardise()
    count, epochs = _epoch_length(model, windows.count, batch_size), itertools.count()
    dataset = windows.dataset(lambda: draws(windows.count, count, seed, next(epochs)))
    return _batched(dataset, count, batch_size)


def _epoch_length(model: ActionModel, count: int, batch_size: int) -> int:
    """With several replicas, the last batch is filled from the first, so that none trains on nothing."""
    return count if model.distribute_strategy.num_replicas_in_sync == 1 else count + -count % batch_size


def _batched(dataset: tf.data.Dataset, count: int, batch_size: int) -> tf.data.Dataset:
    steps = math.ceil(count / batch_size)
    return dataset.batch(batch_size).apply(tf.data.experimental.assert_cardinality(steps)).prefetch(2)
