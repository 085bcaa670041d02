"""The Keras model that `zoo.build` returns."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras

from zoo.card import InputSpec, ModelCard
from zoo.errors import unknown
from zoo.models.blueprint import Blueprint


@keras.saving.register_keras_serializable(package="zoo")
class ActionModel(keras.Model):
    """A functional model from uint8 frames to logits, with its card.

    Its weights and its answers are float32. Training steps compute in `precision`, and so does
    `zoo.evaluate`. `learnt_from` holds the source hashes of the clips that it has been given, if known.
    """

    card: ModelCard
    blueprint: Blueprint
    precision = "float32"
    learnt_from: frozenset[str] | None = None

    @property
    def spec(self) -> InputSpec:
        return self.card.inputs["frames"]

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        with self.in_precision() if training else contextlib.nullcontext():
            return super().call(inputs, training=training, mask=mask)

    def tap(self, name: str) -> keras.KerasTensor:
        if name not in self.blueprint.taps:
            raise unknown(f"tap of {self.card.architecture}", name, self.blueprint.taps)
        return self.get_layer(self.blueprint.taps[name]).output

    def frozen_tap(self) -> str | None:
        """The last tap before which nothing trains."""
        taps = reversed(self.blueprint.taps)
        return next(
            (tap for tap in taps if not keras.Model(self.input, self.tap(tap)).trainable_weights), None
        )

    def after(self, tap: str) -> keras.Model:
        return keras.Model(self.tap(tap), self.output)

    def note_learning(self, sources: Iterable[str]) -> None:
        self.learnt_from = frozenset(sources).union(self.learnt_from or ())

    def match_records(self, classes: Sequence[str], short_side: int) -> None:
        """Note on the card how the training frames were stored, and name classes given as a count."""
        if self.card.classes == unnamed_classes(len(classes)) and not set(classes) <= set(self.card.classes):
            self.card = dataclasses.replace(self.card, classes=tuple(classes))
        spec = dataclasses.replace(self.spec, short_side=short_side)
        self.card = dataclasses.replace(self.card, inputs={**self.card.inputs, "frames": spec})

    @contextlib.contextmanager
    def in_precision(self) -> Iterator[None]:
        """Compute in `precision` for a while."""
        # The classifier stays in float32 for the loss. So does Conv3D, whose bfloat16 gradient is
        # wrong for some shapes on some CPUs.
        head = list(itertools.takewhile(lambda layer: not hasattr(layer, "kernel"), self.layers[::-1]))
        body = [
            layer
            for layer in self.layers[: -len(head) - 1]
            if self.precision == "bfloat16"
            and layer.dtype_policy.name == "float32"
            and not isinstance(layer, keras.layers.InputLayer | keras.layers.Conv3D | keras.Model)
        ]
        try:
            for layer in body:
                layer.dtype_policy = "mixed_bfloat16"
            yield
        finally:
            for layer in body:
                layer.dtype_policy = "float32"


def unnamed_classes(count: int) -> tuple[str, ...]:
    return tuple(f"class_{number}" for number in range(count))
