"""The zoo's training steps and input."""

import contextlib
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import zoo
from zoo import weights
from zoo.models.action_model import ActionModel
from zoo.objectives.labels import label_terms
from zoo.training.optimizers import build_optimizer
from zoo.training.stepper import Stepper, clips_that_fit

_CLASSES, _RATE = 400, 1e-5


class _Stepping:
    """The step that `zoo.train` runs, which sets the precision once for all its steps."""

    def __init__(self, model: ActionModel, piece: int, terms: Callable[..., Any], batch: tuple) -> None:
        optimizer = build_optimizer(zoo.Stage(learning_rate=_RATE), 100, model.trainable_weights)
        self._precision = contextlib.ExitStack()
        self._precision.enter_context(model.in_precision())
        self._stepper, self._batch = Stepper(model, optimizer, piece, terms), batch

    def step(self) -> None:
        self._stepper.step(*self._batch)


class Step(_Stepping):
    def __init__(self, name: str, frozen: bool, batch: int) -> None:
        model = _trainable(name, frozen)
        piece = min(batch, clips_that_fit(model))
        super().__init__(model, piece, label_terms, (*_clips(model, batch), tf.ones(batch)))


class KerasStep:
    def __init__(self, name: str, frozen: bool, batch: int) -> None:
        self._model = _trainable(name, frozen)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        self._model.compile(keras.optimizers.AdamW(_RATE), loss)
        self._batch = _clips(self._model, batch)

    def step(self) -> None:
        self._model.train_on_batch(*self._batch)


class Lstm(_Stepping):
    """Its step has the two losses on the states too, which the peer is spared."""

    def __init__(
        self, features: dict[str, int], units: int, classes: int, batch: int, window: int, chunks: int
    ) -> None:
        model = zoo.build("2s-lstm", classes - 1, features=features, units=units, window=window)
        rng = np.random.default_rng(0)

        def draw(*shape: int) -> dict[str, np.ndarray]:
            return {
                name: rng.random((*shape, size), np.float32) for name, size in model.card.features.items()
            }

        self._predictor, self._sequence = zoo.load(zoo.save(model, "bench-features").path), draw(1, chunks)
        count = len(model.card.classes)
        targets = tf.one_hot(rng.integers(0, count, (batch, window)), count)
        windows = tf.nest.map_structure(tf.constant, draw(batch, window))
        super().__init__(model, batch, model.terms, (windows, targets, tf.ones((batch, window))))

    def sequence(self) -> None:
        self._predictor.engine(self._sequence)


class Input:
    def __init__(self, records: str) -> None:
        self._records = zoo.Records(records)
        self._model = zoo.build("tsn", self._records.classes, weights=None, backbone="resnet18")
        self._datasets: dict[float, tf.data.Dataset] = {}

    def epoch(self, colour: float) -> None:
        if colour not in self._datasets:
            augment = zoo.Augment(min_scale=0.5, aspect=1.33, flip=True, colour=colour)
            self._datasets[colour] = zoo.dataset(self._records, "train", self._model, augment=augment)
        for _ in self._datasets[colour]:
            pass


def _trainable(name: str, frozen: bool) -> ActionModel:
    """A pretrained network keeps its statistics frozen, and is built here without reading its file."""
    with weights.skipping():
        model = zoo.build(name, _CLASSES, weights="default" if frozen else None)
    for layer in model.layers:
        layer.trainable = True
    return model


def _clips(model: ActionModel, batch: int) -> tuple[tf.Tensor, tf.Tensor]:
    frames = np.random.default_rng(0).integers(0, 256, (batch, *model.spec.shape), np.uint8)
    return tf.constant(frames), tf.range(batch)
