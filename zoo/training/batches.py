"""The order of clips in training, and the datasets that Keras reads."""

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from zoo.errors import ZooError
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Stage
from zoo.records import pipeline
from zoo.records.manifest import Records, StoredClip
from zoo.video.views import Augment, random_view

# A clip's number, and the randomness of its view.
Draw = tuple[int, np.random.Generator]
LABEL = tf.TensorSpec([], tf.int32)


def draws(count: int, length: int, seed: int, epoch: int, start: int = 0) -> Iterator[Draw]:
    """An epoch of `length` draws from `count` clips. Each depends only on its place, so runs resume."""
    order = np.resize(np.random.default_rng([seed, epoch]).permutation(count), length)
    for place in range(start, length):
        yield int(order[place]), np.random.default_rng([seed, epoch, place + 1])


def balancing_weights(labels: Sequence[int]) -> np.ndarray:
    """Weights with a mean of one that give each class the same total."""
    counts = collections.Counter(labels)
    return np.array([len(labels) / len(counts) / counts[label] for label in labels], np.float32)


def augmented(
    records: Records,
    clips: Sequence[StoredClip],
    model: ActionModel,
    augment: Augment,
    plan: Callable[[], Iterable[Draw]],
    columns: Sequence[np.ndarray],
) -> tf.data.Dataset:
    """(frames, *columns) for each draw, where a column holds a value for each clip."""

    def requests() -> Iterator[tuple]:
        for number, rng in plan():
            clip = clips[number]
            view = random_view(model.spec, clip.duration, clip.height, clip.width, augment, rng)
            yield clip, view, tuple(column[number] for column in columns)

    extras = tuple(tf.TensorSpec(column.shape[1:], column.dtype) for column in columns)
    return pipeline.read_views(records, model.spec, requests, extras)


def for_fit(
    records: Records, split: str, model: ActionModel, batch_size: int, augment: Augment | None, seed: int
) -> tf.data.Dataset:
    if not isinstance(batch_size, int) or batch_size < 1:
        raise ZooError(f"batch_size is {batch_size}, but it must be a whole number, 1 or more.")
    clips = records.require(split)
    model.match_records(records.classes, records.short_side)
    labels = np.array(model.card.label_numbers([clip.label for clip in clips]), np.int32)
    if any(clip.split != "test" for clip in clips):
        model.note_learning(clip.source for clip in clips)
    if any(clip.split == "train" for clip in clips):
        recipe = model.blueprint.recipe
        stages = [stage for stage in (*recipe.stages, *(recipe.finetune or ())) if isinstance(stage, Stage)]
        augment = augment or (stages or [Stage()])[-1].augment
        epochs = itertools.count()
        dataset = augmented(
            records,
            clips,
            model,
            augment,
            lambda: draws(len(clips), len(clips), seed, next(epochs)),
            [labels],
        )
    else:
        looks = pipeline.centre_looks(clips, model.spec)
        requests = [(*look, (label,)) for look, label in zip(looks, labels, strict=True)]
        dataset = pipeline.read_views(records, model.spec, lambda: requests, (LABEL,))
    steps = math.ceil(len(clips) / batch_size)
    return dataset.batch(batch_size).apply(tf.data.experimental.assert_cardinality(steps)).prefetch(2)
