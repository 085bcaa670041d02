import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.distance import cdist, pdist

from zoo.losses import Cosine, MultiKernelMMD


def cosine_by_numpy(x, y):
    lengths = np.linalg.norm(x, axis=-1) * np.linalg.norm(y, axis=-1)
    return np.mean(1 - (x * y).sum(-1) / np.where(lengths == 0, 1, lengths))


def mmd_by_numpy(x, y):
    if len(x) == 1:
        return 0
    terms = [(1, pdist(x)), (1, pdist(y)), (-2, cdist(x, y))]
    return sum(
        weight * np.exp(-(distances**2) / (2 * sigma)).mean()
        for (weight, distances), sigma in itertools.product(terms, np.logspace(-6, 6, 13))
    )


FORMULAS = [(Cosine, cosine_by_numpy), (MultiKernelMMD, mmd_by_numpy)]


def loss_and_gradients(loss, *pair):
    with tf.GradientTape() as tape:
        tape.watch(pair)
        value = loss(*pair)
    return value, tape.gradient(value, pair)


def exact(tensor):
    return tf.cast(tensor, "float64").numpy()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize(("kind", "formula"), FORMULAS)
def test_random_and_degenerate_batches_match_numpy_with_finite_gradients(kind, formula, dtype):
    random = np.random.default_rng(0)
    for batch, scale, oddity in itertools.product((1, 2, 7), (1e-3, 1, 1e3), range(5)):
        cells = random.integers(1, 4, 3 if kind is Cosine else 0)
        x, y = scale * random.normal(1, 1, (2, batch, *cells, random.integers(1, 300)))
        if oddity == 1:
            x[0], y[-1] = 0, 0
        elif oddity == 2:
            x[:], y[:] = 0, 0
        elif oddity == 3:
            x[-1], y[0] = x[0], x[0]
        elif oddity == 4:  # rows that are long, and far closer to each other than to zero
            x, y = scale + 1e-3 * random.normal(size=(2, *x.shape)) * min(scale, 1)
        x, y = tf.cast(x, dtype), tf.cast(y, dtype)
        value, gradients = loss_and_gradients(kind(), x, y)
        assert value.dtype == tf.float32
        np.testing.assert_allclose(value, formula(exact(x), exact(y)), atol=2e-5)
        assert np.isfinite(exact(tf.stack(gradients))).all()


@pytest.mark.parametrize(("kind", "formula"), FORMULAS)
def test_gradients_match_finite_differences_with_an_unknown_batch(kind, formula):
    shape = (2, 3, 6) if kind is Cosine else (6,)
    signature = [tf.TensorSpec((None, *shape))] * 2
    traced = tf.function(lambda x, y: loss_and_gradients(kind(), x, y), input_signature=signature)
    for seed in range(5):
        pair, direction = np.random.default_rng(seed).normal(size=(2, 2, 2 + seed, *shape))
        slope = (formula(*pair + 1e-6 * direction) - formula(*pair - 1e-6 * direction)) / 2e-6
        _, gradients = traced(*pair.astype("float32"))
        np.testing.assert_allclose(np.sum(direction * np.stack(gradients)), slope, atol=1e-5)


def test_cosine_weights_samples_and_gives_zero_vectors_no_gradient():
    x, y = np.random.default_rng(0).normal(size=(2, 2, 2, 2, 5)).astype("float32")
    np.testing.assert_allclose(Cosine()(x, y, np.array([2.0, 0])), cosine_by_numpy(x[0], y[0]), rtol=1e-5)
    _, gradients = loss_and_gradients(Cosine(), tf.constant(x), tf.zeros_like(x))
    assert not np.any(gradients)


@pytest.mark.parametrize("kind", [Cosine, MultiKernelMMD])
def test_fit_lowers_the_loss_under_mixed_precision(kind):
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(17, 4))  # the last batch has one row
    model = keras.Sequential([keras.layers.Dense(4, dtype="mixed_bfloat16")])
    model.compile(keras.optimizers.Adam(0.1), keras.losses.deserialize(keras.losses.serialize(kind())))
    history = model.fit(x, x + 3, batch_size=16, epochs=20, verbose=0).history["loss"]
    assert history[-1] < history[0] / 2
