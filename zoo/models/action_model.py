"""The Keras model that `zoo.build` returns."""

import contextlib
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
        return self.card.spec

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        with self.in_precision() if training else contextlib.nullcontext():
            return super().call(inputs, training=training, mask=mask)

    def fit(self, x: Any = None, *arguments: Any, **options: Any) -> Any:
        if hasattr(x, "element_spec") and not arguments:  # a dataset shuffles itself, and Keras would warn
            options.setdefault("shuffle", False)
        with getattr(x, "naming_damage", contextlib.nullcontext)():
            return super().fit(x, *arguments, **options)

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

    def before(self, tap: str) -> keras.Model:
        """The network up to a tap, with only the inputs that lead there."""
        needed = self.inputs_of(tap)
        return keras.Model(as_keras({name: self._named_inputs()[name] for name in needed}), self.tap(tap))

    def after(self, taps: Sequence[str], named: bool = False) -> keras.Model:
        """The network from some taps on: to its logits, or to all its `named` outputs."""
        outputs = self.named_outputs() if named else self.blueprint.network.outputs[0]
        return keras.Model(in_order({tap: self.tap(tap) for tap in taps}), outputs)

    def named_outputs(self) -> dict[str, keras.KerasTensor]:
        extras = {name: self.get_layer(layer).output for name, layer in self.blueprint.extras.items()}
        return {"logits": self.blueprint.network.outputs[0], **extras}

    def inputs_of(self, tap: str) -> dict[str, InputSpec]:
        """The inputs that a tap depends on."""
        reached, pending = set(), [self.tap(tap)]
        while pending:
            if id(tensor := pending.pop()) not in reached:
                reached.add(id(tensor))
                operation, node, _ = tensor._keras_history
                pending += operation._inbound_nodes[node].input_tensors
        return {name: self.card.inputs[name] for name, x in self._named_inputs().items() if id(x) in reached}

    def frozen_taps(self) -> tuple[str, ...]:
        """For each input, the last tap before which there are weights and none trains. Else nothing."""
        taps: list[str] = []
        left = set(self.card.inputs)
        for tap in reversed(self.blueprint.taps):
            inputs = self.inputs_of(tap)
            if (
                inputs.keys() <= left
                and (before := self.before(tap)).weights
                and not before.trainable_weights
            ):
                taps.insert(0, tap)
                left -= inputs.keys()
        return () if left else tuple(taps)

    def classifiers(self) -> list[keras.Layer]:
        """The last layer with a kernel, and each stream's that is named as a classifier."""
        layers = [layer for layer in self.blueprint.network.layers if hasattr(layer, "kernel")]
        return [layer for layer in layers if layer is layers[-1] or layer.name.endswith("classifier")]

    def note_learning(self, sources: Iterable[str]) -> None:
        self.learnt_from = frozenset(sources).union(self.learnt_from or ())

    def _named_inputs(self) -> dict[str, keras.KerasTensor]:
        return self.input if isinstance(self.input, dict) else dict.fromkeys(self.card.inputs, self.input)

    @contextlib.contextmanager
    def in_precision(self) -> Iterator[None]:
        """Compute in `precision` for a while, except where that could give a wrong gradient."""
        body = []
        if self.precision == "bfloat16":
            # From the classifiers on, it stays in float32 for the loss.
            layers = self.blueprint.network.layers
            first = min(map(layers.index, self.classifiers()), default=-1)
            body = [layer for layer in self.layers if layer not in layers[first:]]
        with safe_precision(self.layers, lowered=body):
            yield


def unnamed_classes(count: int) -> tuple[str, ...]:
    return tuple(f"class_{number}" for number in range(count))


def as_keras(named: dict[str, Any]) -> Any:
    """Inputs as a Keras model takes them: several in a dict, and a lone one bare."""
    return named if len(named) > 1 else next(iter(named.values()))


def in_order(named: dict[str, Any]) -> Any:
    """Taps' values as the network after them takes them: several in a tuple, and a lone one bare."""
    return tuple(named.values()) if len(named) > 1 else next(iter(named.values()))
