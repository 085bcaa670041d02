import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo
from zoo.layers.clip_conv import ClipConv
from zoo.layers.precision import safe_precision
from zoo.models.c3d import c3d


def test_parameter_count_is_the_published_one():
    with keras.StatelessScope(initialize_variables=False):
        blueprint = c3d([str(number) for number in range(101)])
    assert sum(np.prod(weight.shape) for weight in blueprint.network.trainable_weights) == 78_409_573
    assert blueprint.spec.shape == (16, 112, 112, 3)


@pytest.mark.parametrize("shape", [(2, 5, 6, 7, 3), (16, 2, 4, 4, 32), (2, 1, 1, 1, 8)])
def test_convolution_matches_conv3d_and_trains_in_bfloat16(shape):
    keras.utils.set_random_seed(0)
    clips = np.random.default_rng(0).normal(size=shape).astype("float32")
    ours, plain = ClipConv(8), keras.layers.Conv3D(8, 3, padding="same", activation="relu")
    for layer in (ours, plain):
        layer.build(shape)
        layer.bias.assign(np.linspace(-1, 1, 8))
    plain.kernel.assign(ours.kernel.numpy().reshape(plain.kernel.shape))
    np.testing.assert_allclose(ours(clips), plain(clips), atol=1e-4)

    def gradient(layer):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.cast(layer(clips), "float32") ** 2)
        return tape.gradient(loss, layer.kernel).numpy().ravel()

    with safe_precision([ours], [ours]):
        assert ours.compute_dtype == "bfloat16"
        error = gradient(ours) - gradient(plain)
    assert np.linalg.norm(error) < 0.03 * np.linalg.norm(gradient(plain))


def test_a_tiny_one_learns_colours(colour_records):
    trained = zoo.train(colour_records, "c3d", "tiny", frames=4, size=16, width=0.125, epochs=30)
    assert trained.metrics["top1"] == 1


@pytest.mark.parametrize("option", [{"width": 0}, {"width": "thin"}, {"frames": 0}, {"dropout": 1}])
def test_bad_options_are_named(option):
    with pytest.raises(zoo.ZooError, match=next(iter(option))):
        zoo.build("c3d", classes=2, **option)
