"""What a builder returns."""

from dataclasses import dataclass, field
from typing import Any

import keras

from zoo.card import InputSpec
from zoo.models.recipe import Recipe


@dataclass(frozen=True)
class Blueprint:
    """A network, with how to feed it and how to train it.

    Attributes:
        network: a functional model from uint8 RGB (batch, frames, height, width, 3) to logits.
            Layers that `zoo train` leaves alone by default have `trainable = False`.
        spec: how to sample a video. By default, equal segments at the network's input shape. A network
            that takes a dict of inputs, `frames` and `flow`, has a dict of specs.
        taps: inner outputs that recipes can name, each given as the name of its layer.
        options: values that the builder settled itself, and needs in order to build the same again.
        extras: outputs that a version has beside its logits, each given as the name of its layer.
        step: makes the model a timed one, whose network gives logits for each chunk. It shares the
            network's last layers, and maps a dict of the taps `rgb_features` and `flow_features` (or
            one of them) and `state` to a dict of `logits`, `state`, and each stream's `*_states`.
    """

    network: keras.Model
    spec: InputSpec | dict[str, InputSpec] | None = None
    taps: dict[str, str] = field(default_factory=dict)
    recipe: Recipe = field(default_factory=Recipe)
    options: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, str] = field(default_factory=dict)
    step: keras.Model | None = None
