"""One process of a distributed test: `python -m tests.workers PLAN.json OUT.npz`.

The plan lists trainings. Each one's weights go to OUT, with what this process read and was told.
"""

import json
import os
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import tests.toys  # noqa: F401
import zoo
from zoo.layers import ConvNorm
from zoo.training import checkpoint, descent, feed


@zoo.architecture("toy-choices")
def toy_choices(classes, width=2, dropout=0.2):
    """A probe, then a descent with batch norm and dropout. Of its two other widths, one cannot be built."""
    if width < 1:
        raise zoo.ZooError("No such width.")
    frames = keras.Input((2, 16, 16, 3), dtype="uint8")
    x = ConvNorm(width, (1, 3, 3), activation="relu")(keras.layers.Rescaling(1 / 255)(frames))
    x = keras.layers.Dropout(dropout)(keras.layers.GlobalAveragePooling3D(name="pool")(x))
    stages = zoo.Probe("features", "classifier", epochs=2), zoo.Stage(patience=1, by_loss=True)
    return zoo.Blueprint(
        keras.Model(frames, keras.layers.Dense(len(classes), name="classifier")(x)),
        taps={"features": "pool"},
        recipe=zoo.Recipe(stages, alternatives=({"width": 0}, {"width": 4})),
    )


def weights_of(model):
    return np.concatenate([weight.ravel() for weight in model.get_weights()])


def fit(data, model, batch_size, strategy, **options):
    with (strategy or tf.distribute.get_strategy()).scope():
        keras.utils.set_random_seed(0)
        built = zoo.build(model, options.pop("classes"), precision="float32", **options)
        built.compile(keras.optimizers.SGD(0.01), built.loss)
    train, held = (zoo.dataset(data, split, built, batch_size=batch_size) for split in ("train", "val"))
    # Under a strategy Keras spends an epoch's order on building, so both must be given fixed batches.
    train = train.take(2).cache()
    list(train)
    history = built.fit(train, validation_data=held, epochs=2, shuffle=False, verbose=0).history
    return weights_of(built), np.array(history["loss"] + history["val_loss"])


def run(trainings, strategy=None):
    found, draw = {}, feed.Feed._draw
    for name, options in trainings.items():
        options, drawn = dict(options), []
        if options.pop("fit", False):
            found[name], found[f"{name}/losses"] = fit(strategy=strategy, **options)
            continue
        feed.Feed._draw = lambda *given, drawn=drawn: drawn.append(1) or draw(*given)
        try:
            train = zoo.adapt if "validation" in options else zoo.train
            trained = train(precision="float32", strategy=strategy, **options)
        finally:
            feed.Feed._draw = draw
        found |= {name: weights_of(trained.model), f"{name}/draws": len(drawn)}
        found |= {f"{name}/version": str(trained.version), f"{name}/epochs": trained.metrics["epochs"]}
    return found


def die_after(steps):
    step, count = descent.Stepper.step, iter(range(steps))
    descent.Stepper.step = lambda *given: os._exit(9) if next(count, None) is None else step(*given)


if __name__ == "__main__":
    plan, strategy = json.loads(Path(sys.argv[1]).read_text()), None
    checkpoint._OVERHEAD = float("inf")
    if devices := plan.get("devices"):
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * devices)
        strategy = tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(devices)])
    if "die_after" in plan:
        die_after(plan["die_after"])
    try:
        np.savez(sys.argv[2], **run(plan["trainings"], strategy))
    except zoo.ZooError as error:
        sys.exit(f"Error: {error}")
