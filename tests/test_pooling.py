import keras
import numpy as np
import pytest
import tensorflow as tf

from zoo import ZooError
from zoo.layers import ClipPool

POOLS_3D = {"max": tf.nn.max_pool3d, "average": tf.nn.avg_pool3d}
SHAPES = [
    ((1, 3, 3), (1, 2, 2)),
    ((3, 3, 3), (2, 2, 2)),
    ((2, 2, 2), (2, 2, 2)),
    ((3, 3, 3), (1, 1, 1)),
    ((2, 1, 1), (2, 1, 1)),
    ((2, 3, 2), (1, 2, 1)),
]


def clips(frames=5):
    return np.random.default_rng(0).normal(size=(2, frames, 7, 6, 3)).astype("float32")


@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize(("window", "strides"), SHAPES)
@pytest.mark.parametrize("kind", POOLS_3D)
def test_values_and_gradients_are_those_of_the_3d_pool(kind, window, strides, padding):
    layer, x = ClipPool(kind, window, strides, padding), tf.constant(clips())
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        ours, theirs = layer(x), POOLS_3D[kind](x, window, strides, padding.upper())
        squares = [tf.square(ours), tf.square(theirs)]
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    np.testing.assert_allclose(*(tape.gradient(square, x) for square in squares), rtol=1e-5, atol=1e-5)
    assert layer.compute_output_shape(x.shape) == theirs.shape


@pytest.mark.parametrize("kind", POOLS_3D)
def test_one_graph_takes_any_number_of_frames(kind):
    pool = tf.function(ClipPool(kind, 3, 2), input_signature=[tf.TensorSpec((None, None, 7, 6, 3))])
    assert pool.get_concrete_function().output_shapes.as_list() == [None, None, 4, 3, 3]
    for frames in (1, 4, 9):
        np.testing.assert_allclose(
            pool(clips(frames)), POOLS_3D[kind](clips(frames), 3, 2, "SAME"), atol=1e-6
        )


def test_config_rebuilds_the_layer():
    layer = ClipPool("average", (2, 3, 2), (1, 2, 1), "valid")
    copy = keras.layers.deserialize(keras.layers.serialize(layer))
    np.testing.assert_array_equal(copy(clips()), layer(clips()))


def test_unknown_names_are_refused():
    with pytest.raises(ZooError, match="max, average"):
        ClipPool("mean", 2, 2)
    with pytest.raises(ZooError, match="same, valid"):
        ClipPool("max", 2, 2, "full")
