"""Checks of the options that builders share, and of what they return."""

import keras

from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.models.blueprint import Blueprint
from zoo.models.recipe import Probe


def check_numbers(frames: int, size: int, dropout: float) -> None:
    for option, value in (("frames", frames), ("size", size)):
        if type(value) is not int or value < 1:
            raise ZooError(f"{option} is {value!r}. Give a whole number of at least 1.")
    if not isinstance(dropout, int | float) or not 0 <= dropout < 1:
        raise ZooError(f"dropout is {dropout!r}. Give the share to drop: at least 0 and less than 1.")


def checked_spec(name: str, blueprint: Blueprint, classes: int) -> InputSpec:
    inputs, outputs = getattr(blueprint.network, "inputs", None), getattr(blueprint.network, "outputs", None)
    if not inputs or len(inputs) != 1 or inputs[0].dtype != "uint8" or len(inputs[0].shape) != 5:
        raise ZooError(
            f"The builder of {name} must return a functional Keras model with one input, "
            'keras.Input((frames, height, width, 3), dtype="uint8").'
        )
    if not outputs or [output.shape[1:] for output in outputs] != [(classes,)]:
        raise ZooError(f"The network of {name} must return one logit for each of the {classes} classes.")
    last = blueprint.network.layers[-1]
    if (
        isinstance(last, keras.layers.Softmax)
        or getattr(last, "activation", None) is keras.activations.softmax
    ):
        raise ZooError(f"The network of {name} ends in a softmax. Remove it: networks return logits.")
    _, frames, height, width, _ = inputs[0].shape
    if blueprint.spec is None and None in (frames, height, width):
        raise ZooError(f"The input of {name} has no fixed size. Return a Blueprint with an InputSpec.")
    spec = blueprint.spec or InputSpec(frames, (height, width))
    if any(size not in (None, wanted) for size, wanted in zip(inputs[0].shape[1:], spec.shape, strict=True)):
        raise ZooError(f"The spec of {name} gives clips of {spec.shape}, but its input is {inputs[0].shape}.")
    stages = blueprint.recipe.all_stages
    layers = [layer.name for layer in blueprint.network.layers]
    for layer in (*blueprint.taps.values(), *(s.classifier for s in stages if isinstance(s, Probe))):
        if layer not in layers:
            raise ZooError(f"The blueprint of {name} names the layer {layer!r}, which its network lacks.")
    return spec
