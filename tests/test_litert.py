"""LiteRT under threads, and the small models and inputs on which engines are compared."""

from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

import zoo
from zoo.models.catalogue import default_options

SMALL = {"size": 32, "flow_size": 32, "frames": 4, "backbone": "resnet18", "width": 0.25, "units": 16}


def small_model(name, options):
    keras.utils.set_random_seed(0)
    small = {key: value for key, value in SMALL.items() if key in default_options(name)}
    model = zoo.build(name, classes=3, weights=None, precision="float32", **small | options)
    random = np.random.default_rng(0)
    model.set_weights([lively(values, random) for values in model.get_weights()])
    return model


def lively(weights, random):
    """Weights that start constant or small, such as a new non-local block's, would hide a wrong result."""
    if weights.ndim == 2:
        return random.normal(0, len(weights) ** -0.5, weights.shape)
    if weights.ndim == 4 and weights.shape[-1] == 1:  # depthwise
        return random.normal(0, 1.2 / len(weights), weights.shape)
    return weights + random.uniform(-0.1, 0.1, weights.shape) if np.ptp(weights) == 0 else weights


def random_inputs(card, batch=2, chunks=3):
    random = np.random.default_rng(1)
    pixels = {}
    for name, spec in card.inputs.items():
        shape = (batch, chunks if card.task == "timed" else spec.frames, *spec.shape[1:])
        # Noise of one strength would look the same in every clip and frame.
        strength = random.uniform(0.1, 1, (*shape[:2], 1, 1, shape[-1]))
        pixels[name] = (random.uniform(0, 255, shape) * strength).astype(np.uint8)
    sizes = card.features.items()
    return pixels or {name: random.normal(size=(batch, chunks, size)).astype("f4") for name, size in sizes}


def test_threads_carry_their_own_state_through_one_engine(tmp_path):
    pytest.importorskip("ai_edge_litert")
    model = small_model("2s-lstm", {"features": {"rgb": 6, "flow": 4}})
    engine = zoo.load(zoo.export(zoo.save(model, "door"), tmp_path / "door.tflite")).engine
    inputs = random_inputs(model.card, batch=8, chunks=60)

    def in_pieces(row):
        state, logits = {}, []
        for chunks in (slice(0, 1), slice(1, 25), slice(25, 60)):
            outputs = engine({name: each[row : row + 1, chunks] for name, each in inputs.items()} | state)
            state = {"state": outputs["state"]}
            logits.append(outputs["logits"][0])
        return np.concatenate(logits)

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_allclose(list(pool.map(in_pieces, range(8))), model(inputs), atol=1e-4)
