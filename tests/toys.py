"""A dataset and networks that are small enough to train in a second."""

import keras
import numpy as np

import zoo
from tests.clips import write_video
from zoo.layers import ConvNorm

COLOURS = {"blue": (40, 40, 200), "green": (40, 200, 40), "red": (200, 40, 40)}


def coloured(colour, seed=0, count=6):
    noise = np.random.default_rng(seed).integers(-30, 30, (count, 4, 6, 3)).repeat(8, 1).repeat(8, 2)
    return (np.array(COLOURS[colour]) + noise).astype(np.uint8)


def write_colours(folder, per_class=8, colours=COLOURS, first_seed=0):
    for colour in colours:
        for seed in range(first_seed, first_seed + per_class):
            write_video(folder / colour / f"{seed}.mp4", coloured(colour, seed))
    return folder


def _network(num_classes, width, frozen):
    frames = keras.Input((2, 16, 16, 3), dtype="uint8")
    x = keras.layers.Rescaling(1 / 255)(frames)
    x = ConvNorm(width, (1, 3, 3), activation="relu", frozen_statistics=True, trainable=not frozen)(x)
    x = keras.layers.GlobalAveragePooling3D(name="pool")(x)
    return frames, x, keras.layers.Dense(num_classes, name="classifier")


@zoo.architecture("toy")
def toy(num_classes, width=8, dropout=0.1):
    """A plain Keras model, as a user would first write one."""
    frames, x, classifier = _network(num_classes, width, frozen=False)
    return keras.Model(frames, classifier(keras.layers.Dropout(dropout)(x)))


@zoo.architecture("toy-frozen")
def toy_frozen(classes):
    frames, x, classifier = _network(len(classes), 16, frozen=True)
    return zoo.Blueprint(
        keras.Model(frames, classifier(x)),
        taps={"features": "pool"},
        recipe=zoo.Recipe((zoo.Probe("features", "classifier"),)),
    )


@zoo.architecture("toy-tapped")
def toy_tapped(num_classes, size=16, frames=4, width=8):
    """A student or a teacher. Its tap `pixels` is its input, so that a test can see what it was shown."""
    clips = keras.Input((None, size, size, 3), dtype="uint8")
    x = keras.layers.Rescaling(1 / 255, name="pixels")(clips)
    x = ConvNorm(width, (1, 3, 3), (1, 2, 2), activation="relu", frozen_statistics=True, name="middle")(x)
    x = keras.layers.GlobalAveragePooling3D(name="features")(x)
    return zoo.Blueprint(
        keras.Model(clips, keras.layers.Dense(num_classes, name="classifier")(x)),
        zoo.InputSpec(frames, (size, size)),
        taps={name: name for name in ("pixels", "middle", "features")},
    )
