import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

from zoo import ZooError
from zoo.losses import FlowStability, TemporalSimilarity


def stability_terms(x, f, scale=None):
    moves = (np.diff(x, axis=0) ** 2).sum(-1)
    scale = scale or (moves.mean() if moves.any() else 1)
    return np.exp(-moves / scale) * (np.diff(f, axis=0) ** 2).mean(-1)


CASES = pytest.mark.parametrize(
    ("loss", "terms"),
    [
        (FlowStability(), stability_terms),
        (FlowStability(scale=7), lambda x, f: stability_terms(x, f, 7)),
        (TemporalSimilarity(), lambda r, f: ((r - f) ** 2).mean(-1)),
        (
            TemporalSimilarity(compare_steps=True),
            lambda r, f: ((np.diff(r, axis=0) - np.diff(f, axis=0)) ** 2).mean(-1),
        ),
    ],
)


def sequences(steps=6):
    first, second = np.random.default_rng(0).normal(size=(2, 4, steps, 5)).astype("float32")
    return first * np.float32([1, 3, 0.2, 2])[:, None, None], second


@CASES
def test_it_matches_numpy_and_survives_saving(loss, terms):
    first, second = sequences()
    each = np.mean(list(map(terms, first, second)), axis=1)
    copy = keras.losses.deserialize(keras.losses.serialize(loss))
    assert float(copy(first, second)) == pytest.approx(each.mean(), rel=1e-5)
    weights = np.array([2, 0, 1, 0.5])
    assert float(loss(first, second, weights)) == pytest.approx((each * weights).mean(), rel=1e-5)
    unreduced = loss.from_config({**loss.get_config(), "reduction": None})
    np.testing.assert_allclose(unreduced(first, second), each, rtol=1e-5)


@CASES
@pytest.mark.parametrize("graph", [False, True])
def test_padding_counts_for_nothing(loss, terms, graph):
    first, second = sequences()
    lengths = [6, 3, 1, 0]
    real = np.arange(6) < np.array(lengths)[:, None]
    expected = np.concatenate([terms(a[:n], b[:n]) for a, b, n in zip(first, second, lengths, strict=True)])
    first[~real] = second[~real] = np.nan

    def run(first, second, real):
        with tf.GradientTape() as tape:
            tape.watch(second)
            value = loss(first, second, real)
        return value, tape.gradient(value, second)

    if graph:
        sequence = tf.TensorSpec((None, None, 5))
        run = tf.function(run, input_signature=[sequence, sequence, tf.TensorSpec((None, None), tf.bool)])
    value, gradient = run(first, tf.constant(second), real)
    assert float(value) == pytest.approx(expected.mean(), rel=1e-5)
    assert np.isfinite(gradient).all()
    assert not gradient.numpy()[~real].any()
    assert float(run(first, tf.constant(second), real & False)[0]) == 0


@pytest.mark.parametrize("loss", [FlowStability(), TemporalSimilarity(compare_steps=True)])
def test_one_step_has_no_pair(loss):
    assert float(loss(*sequences(steps=1))) == 0


def test_still_flow_has_weight_one():
    _, states = sequences()
    expected = (np.diff(states, axis=1) ** 2).mean()
    assert float(FlowStability()(np.ones((4, 6, 9)), states)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("loss", "reaches_first"), [(FlowStability(), False), (TemporalSimilarity(), True)])
def test_only_states_get_a_gradient(loss, reaches_first):
    pair = [tf.Variable(each) for each in sequences()]
    with tf.GradientTape() as tape:
        value = loss(*pair)
    gradients = tape.gradient(value, pair, unconnected_gradients="zero")
    assert [each.numpy().any() for each in gradients] == [reaches_first, True]


def test_bad_arguments_are_errors():
    with pytest.raises(ZooError, match="scale"):
        FlowStability(scale=0)
    for loss, shape in itertools.product([FlowStability(), TemporalSimilarity()], [(4, 5), (4, 1, 5)]):
        with pytest.raises(ZooError, match="batch, time, channels"):
            loss(np.ones(shape), np.ones((4, 6, 5)))
    with pytest.raises(ZooError, match="first 3 axes"):
        TemporalSimilarity()(np.ones((4, 6, 1)), np.ones((4, 6, 5)))
