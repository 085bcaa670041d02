import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

from zoo import ZooError
from zoo.losses import Contrastive


def by_numpy(labels, embeddings, margin=1, weights=None):
    embeddings = np.asarray(embeddings, float)
    lengths = np.linalg.norm(embeddings, axis=1, keepdims=True)
    z = embeddings / np.where(lengths == 0, 1, lengths)
    weights = np.ones(len(z)) if weights is None else weights
    total = count = 0
    for i, j in itertools.combinations(range(len(z)), 2):
        d = np.linalg.norm(z[i] - z[j])
        total += weights[i] * weights[j] * (d**2 if labels[i] == labels[j] else max(margin - d, 0) ** 2)
        count += weights[i] * weights[j]
    return total / count if count else 0


def loss_and_gradient(loss, labels, embeddings, weights=None):
    embeddings = tf.convert_to_tensor(embeddings)
    with tf.GradientTape() as tape:
        tape.watch(embeddings)
        value = loss(labels, embeddings, weights)
    return float(value), tf.cast(tape.gradient(value, embeddings), "float64").numpy()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("oddity", ["none", "two equal", "all equal", "collapsing", "one zero", "all zero"])
def test_matches_numpy_with_finite_gradients(oddity, dtype):
    random = np.random.default_rng(0)
    for batch, size, margin in itertools.product((1, 2, 9), (3, 130), (1, 1.7)):
        labels, z = random.integers(0, 3, batch), random.normal(1, 1, (batch, size))
        if oddity.endswith("equal"):
            z[-1 if oddity == "two equal" else 0 :] = z[0]
        elif oddity.endswith("zero"):
            z[-1 if oddity == "one zero" else 0 :] = 0
        elif oddity == "collapsing":
            z = 1 + 1e-4 * z
        z = tf.cast(z, dtype)
        value, gradient = loss_and_gradient(Contrastive(margin), labels, z)
        assert value == pytest.approx(by_numpy(labels, tf.cast(z, "float64"), margin), abs=1e-5)
        assert np.isfinite(gradient).all()


def test_gradient_matches_finite_differences():
    labels, z = [0, 1, 0, 2], np.random.default_rng(1).normal(1, 1, (4, 3))
    steps = 1e-6 * np.eye(z.size).reshape(-1, *z.shape)
    expected = [(by_numpy(labels, z + step) - by_numpy(labels, z - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(loss_and_gradient(Contrastive(), labels, z)[1].ravel(), expected, atol=1e-5)


def test_weights_multiply_and_zero_masks_a_padded_row():
    labels, z = np.array([0, 1, 0, 1, 0]), np.random.default_rng(2).normal(1, 1, (5, 4))
    weights = np.array([1, 2, 0.5, 3, 0])
    expected = by_numpy(labels, z, weights=weights)
    z[-1] = np.nan
    value, gradient = loss_and_gradient(Contrastive(), labels, z, weights)
    assert value == pytest.approx(expected, abs=1e-6)
    assert np.isfinite(gradient).all()
    assert not gradient[-1].any()
    assert Contrastive()(labels, z, np.zeros(5)) == 0


def test_large_labels_stay_apart_in_a_compiled_model_and_with_any_batch_size():
    labels, z = 2**60 + np.array([0, 1, 0, 2]), np.random.default_rng(3).normal(1, 1, (4, 3))
    model = keras.Sequential([keras.Input((3,)), keras.layers.Identity()])
    model.compile(loss=Contrastive())
    traced = tf.function(
        Contrastive(), [tf.TensorSpec([None, 1], "int64"), tf.TensorSpec([None, 3], "float64")]
    )
    values = (
        model.evaluate(z, labels, verbose=0),
        traced(labels[:, None], z),
        Contrastive()(labels.tolist(), z),
    )
    np.testing.assert_allclose(values, by_numpy(labels, z), atol=1e-6)


def test_config_keeps_the_margin():
    assert keras.losses.deserialize(keras.losses.serialize(Contrastive(0.5))).margin == 0.5


def test_bad_margins_and_shapes_are_named():
    for margin in (0, -1, float("nan"), "wide"):
        with pytest.raises(ZooError, match="margin"):
            Contrastive(margin)
    for labels, shape, weights in [(3, (2, 4), 2), (2, (2, 3, 4), 2), (2, (2, 4), 3)]:
        with pytest.raises(ZooError, match="one label for each row"):
            Contrastive()(np.arange(labels), np.ones(shape), np.ones(weights))
