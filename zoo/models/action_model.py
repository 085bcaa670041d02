"""The Keras model that `zoo.build` returns."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras

from zoo.card import InputSpec, ModelCard
from zoo.errors import unknown
from zoo.layers.precision import safe_precision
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

    def tap_shapes(self, spec: InputSpec) -> dict[str, tuple[int, ...]]:
        """Each tap's shape for one clip. The network's own shapes may leave time open."""
        if not self.blueprint.taps:
            return {}
        taps = keras.Model(self.input, {name: self.tap(name) for name in self.blueprint.taps})
        outputs = taps.compute_output_spec(keras.KerasTensor((None, *spec.shape), "uint8"))
        return {name: output.shape[1:] for name, output in outputs.items()}

    def frozen_tap(self) -> str | None:
        """The last tap before which there are weights, and none that trains."""
        for tap in reversed(self.blueprint.taps):
            before = keras.Model(self.input, self.tap(tap))
            if before.weights and not before.trainable_weights:
                return tap
        return None

    def after(self, tap: str) -> keras.Model:
        return keras.Model(self.tap(tap), self.blueprint.network.outputs[0])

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
        """Compute in `precision` for a while, except where that could give a wrong gradient."""
        body = []
        if self.precision == "bfloat16":
            # The classifier stays in float32 for the loss.
            backwards = self.blueprint.network.layers[::-1]
            last = next((place for place, layer in enumerate(backwards) if hasattr(layer, "kernel")), 0)
            body = [layer for layer in self.layers if layer not in backwards[: last + 1]]
        with safe_precision(self.layers, lowered=body):
            yield


def unnamed_classes(count: int) -> tuple[str, ...]:
    return tuple(f"class_{number}" for number in range(count))
