"""Checks of the options that builders share, and of what they return."""

import math

import keras

from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.layers.shapes import Shape
from zoo.models.blueprint import Blueprint
from zoo.models.recipe import Probe


def check_numbers(frames: int, size: int, dropout: float) -> None:
    check_counts(frames=frames, size=size)
    check_dropout(dropout)


def check_counts(**options: int) -> None:
    for option, value in options.items():
        if type(value) is not int or value < 1:
            raise ZooError(f"{option} is {value!r}. Give a whole number of at least 1.")


def check_positive(option: str, value: float) -> None:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ZooError(f"{option} is {value!r}. Give a number above 0.")


def check_dropout(dropout: float) -> None:
    if not isinstance(dropout, int | float) or not 0 <= dropout < 1:
        raise ZooError(f"dropout is {dropout!r}. Give the share to drop: at least 0 and less than 1.")


def checked_inputs(name: str, blueprint: Blueprint, classes: int) -> dict[str, InputSpec]:
    """The spec of each input that is made from video."""
    inputs, outputs = getattr(blueprint.network, "inputs", None), getattr(blueprint.network, "outputs", None)
    specs = blueprint.spec if isinstance(blueprint.spec, dict) else {"frames": blueprint.spec}
    pixels = [x for x in inputs or () if x.dtype == "uint8" and len(x.shape) == 5]
    if not inputs or len(pixels) != len(specs) or (specs and len(inputs) != len(specs)):
        raise ZooError(
            f"The builder of {name} must return a functional Keras model with one input, "
            'keras.Input((frames, height, width, 3), dtype="uint8"), or with one for each of its specs.'
        )
    wanted = (None, classes) if blueprint.step else (classes,)
    if not outputs or [output.shape[1:] for output in outputs] != [wanted]:
        raise ZooError(f"The network of {name} must return one logit for each of the {classes} classes.")
    last = blueprint.network.layers[-1]
    if (
        isinstance(last, keras.layers.Softmax)
        or getattr(last, "activation", None) is keras.activations.softmax
    ):
        raise ZooError(f"The network of {name} ends in a softmax. Remove it: networks return logits.")
    stages = blueprint.recipe.all_stages
    layers = [layer.name for layer in blueprint.network.layers]
    for layer in (
        *blueprint.taps.values(),
        *blueprint.extras.values(),
        *(s.classifier for s in stages if isinstance(s, Probe)),
    ):
        if layer not in layers:
            raise ZooError(f"The blueprint of {name} names the layer {layer!r}, which its network lacks.")
    tensors = blueprint.network.input if len(specs) > 1 else dict.fromkeys(specs, inputs[0])
    return {key: _checked_spec(name, spec, tensors[key].shape) for key, spec in specs.items()}


def _checked_spec(name: str, spec: InputSpec | None, shape: Shape) -> InputSpec:
    _, frames, height, width, _ = shape
    if spec is None and None in (frames, height, width):
        raise ZooError(f"The input of {name} has no fixed size. Return a Blueprint with an InputSpec.")
    spec = spec or InputSpec(frames, (height, width))
    if any(size not in (None, wanted) for size, wanted in zip(shape[1:], spec.shape, strict=True)):
        raise ZooError(f"The spec of {name} gives clips of {spec.shape}, but its input is {shape}.")
    return spec
