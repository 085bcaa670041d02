"""The order of clips in training, and what each step is fed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.features.extraction import TapValues
from zoo.models.action_model import ActionModel, as_keras, in_order
from zoo.objectives.labels import UNLABELLED
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.training.scores import balancing_weights
from zoo.video.views import Augment, View, random_view

# A clip's number, and the randomness of its view.
Draw = tuple[int, np.random.Generator]
LABEL_SPEC = tf.TensorSpec([], tf.int32)


def draws(count: int, length: int, seed: int, epoch: int, start: int = 0) -> Iterator[Draw]:
    """An epoch of `length` draws from `count` clips. Each depends only on its place, so runs resume."""
    order = np.resize(np.random.default_rng([seed, epoch]).permutation(count), length)
    for place in range(start, length):
        yield int(order[place]), np.random.default_rng([seed, epoch, place + 1])


class Feed:
    """Turns draws into (inputs, target, weight), with a new view each time."""

    def __init__(
        self,
        model: ActionModel,
        clips: Sequence[StoredClip],
        augment: Augment,
        unlabelled: Sequence[StoredClip] = (),
    ) -> None:
        self.spec, self.augment, self.clips = model.spec, augment, [*clips, *unlabelled]
        self.inputs = model.card.inputs
        labels = model.card.label_numbers([clip.label for clip in clips])
        self.labels = np.array(labels + [UNLABELLED] * len(unlabelled), np.int32)
        # Labels keep their share of the loss however many unlabelled clips there are.
        self.weights = np.pad(balancing_weights(labels) * len(self.clips) / len(clips), (0, len(unlabelled)))

    def dataset(self, plan: Callable[[], Iterable[Draw]]) -> tf.data.Dataset:
        def requests() -> Iterator[tuple]:
            for number, rng in plan():
                view, target = self._draw(number, rng)
                yield self.clips[number], view, (target, self.weights[number])

        elements = pipeline.read_views(self.inputs, requests, (self._target_spec(), tf.TensorSpec([])))
        return elements.map(lambda inputs, target, weight: (as_keras(inputs), self._prepare(target), weight))

    def _draw(self, number: int, rng: np.random.Generator) -> tuple[View, Any]:
        clip = self.clips[number]
        return random_view(self.spec, clip.duration, clip.height, clip.width, self.augment, rng), self.labels[
            number
        ]

    def _target_spec(self) -> Any:
        return LABEL_SPEC

    def _prepare(self, target: Any) -> Any:
        return target


class CachedFeed(Feed):
    """Gives taps' cached values for the centre view, in place of frames."""

    def __init__(
        self, model: ActionModel, clips: Sequence[StoredClip], features: dict[str, TapValues]
    ) -> None:
        super().__init__(model, clips, Augment())
        self._features = features

    def dataset(self, plan: Callable[[], Iterable[Draw]]) -> tf.data.Dataset:
        def elements() -> Iterator[tuple]:
            for number, _ in plan():
                values = {tap: each.read([self.clips[number]])[0] for tap, each in self._features.items()}
                yield in_order(values), self.labels[number], self.weights[number]

        specs = in_order({tap: tf.TensorSpec(each.shape) for tap, each in self._features.items()})
        return tf.data.Dataset.from_generator(
            elements, output_signature=(specs, LABEL_SPEC, tf.TensorSpec([]))
        )
