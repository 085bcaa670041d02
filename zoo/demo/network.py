"""The demo's tiny network, added to the catalogue as any user's would be."""

import keras

from zoo.card import InputSpec
from zoo.layers import ConvNorm
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.recipe import Recipe, Stage
from zoo.video.views import Augment

NAME = "tiny-3d"


@architecture(NAME)
def tiny_3d(num_classes: int) -> Blueprint:
    """Four 3D convolutions, for the demo's stick figures. Its taps let it teach."""
    spec = InputSpec(frames=8, size=(48, 48), interval=2 / 15)
    frames = keras.Input(spec.shape, dtype="uint8", name="frames")
    x = keras.layers.Rescaling(1 / 127.5, -1)(frames)
    for name, filters, stride in [("stem", 16, 1), ("middle", 32, 1), ("late", 48, 2), ("last", 64, 2)]:
        x = ConvNorm(filters, 3, (stride, 2, 2), activation="relu", name=name)(x)
    logits = keras.layers.Dense(num_classes)(keras.layers.GlobalAveragePooling3D(name="features")(x))
    taps = {name: name for name in ("middle", "late", "last", "features")}
    stage = Stage(epochs=25, learning_rate=5e-3, augment=Augment(min_scale=0.85))
    return Blueprint(keras.Model(frames, logits), spec, taps, Recipe((stage,)))
