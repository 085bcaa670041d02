"""Graphs give the same answers with their large matrices kept outside."""

import keras
import numpy as np
import pytest

import zoo
from zoo.exporters import matrices, saved_model
from zoo.exporters.running import GraphRunner


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.2)])
def test_a_version_with_large_matrices_equals_keras(monkeypatch, precision, tolerance):
    monkeypatch.setattr(matrices, "_LEAST_EACH", 1)
    monkeypatch.setattr(matrices, "_LEAST_IN_ALL", 1)
    keras.utils.set_random_seed(0)
    model = zoo.build("xclip", classes=3, weights=None, frames=2, size=64, depth=1, width=0.1)
    frozen = saved_model.read(zoo.save(model, "tiny").path)
    assert sum(node.op == "Placeholder" for node in frozen.definition.node) == 1
    clips = np.random.default_rng(0).integers(0, 256, (3, *model.spec.shape), dtype=np.uint8)
    found = GraphRunner(frozen, precision)({"frames": clips})
    np.testing.assert_allclose(found["logits"], model(clips), atol=tolerance)
