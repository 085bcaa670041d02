import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from zoo.errors import ZooError
from zoo.layers import Consensus, ConvNorm, FoldTime, NonLocal, NormalizePixels, UnfoldTime
from zoo.layers.convolution import Convolution
from zoo.layers.motion import MotionCells
from zoo.layers.tensorflow_kernels import batch_norm


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def randomised(layer, x):
    layer(x)
    for seed, variable in enumerate(layer.weights, start=1):
        value = noise(*variable.shape, seed=seed) / 2
        variable.assign(np.exp(value) if variable.name == "moving_variance" else value)
    return layer


def output_and_gradients(layer, x, training):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = layer(x, training=training)
        loss = tf.reduce_sum(y * noise(*y.shape, seed=99))
    return [y, *tape.gradient(loss, [x, *layer.trainable_weights])]


def assert_all_close(found, expected, atol=1e-4):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=atol)


def stock_layers(ours, x, *convolution):
    norm = keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, scale=ours.scale)
    stock = keras.Sequential([keras.Input(x.shape[1:]), *convolution, norm, keras.layers.ReLU()])
    stock.set_weights(ours.get_weights())
    return stock


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(
    ("kind", "shape", "options"),
    [
        ("Conv2D", (3, 8, 7, 4), {"filters": 5, "kernel_size": 3, "strides": 2}),
        ("DepthwiseConv2D", (3, 8, 7, 4), {"kernel_size": 3}),
        ("Conv3D", (2, 4, 6, 6, 3), {"filters": 5, "kernel_size": (3, 1, 1), "strides": (2, 1, 1)}),
        ("Conv3D", (2, 5, 6, 6, 3), {"filters": 5, "kernel_size": (1, 3, 3), "strides": 2}),
        ("Conv3D", (2, 4, 6, 6, 3), {"filters": 5, "kernel_size": 3}),
        ("Conv2D", (3, 8, 1, 4), {"filters": 5, "kernel_size": 3, "strides": 2}),
    ],
)
def test_conv_norm_matches_keras_layers(kind, shape, options, training):
    x = noise(*shape)
    ours = randomised(ConvNorm(**{"filters": None, **options}, activation="relu", scale=kind != "Conv3D"), x)
    stock = stock_layers(ours, x, getattr(keras.layers, kind)(**options, padding="same", use_bias=False))
    assert_all_close(output_and_gradients(ours, x, training), output_and_gradients(stock, x, training))
    assert_all_close(ours.get_weights(), stock.get_weights())
    assert ours.compute_output_shape((None, *shape[1:])) == stock.output_shape


@pytest.mark.parametrize("shape", [(8, 8), (7, 7), (7, 8)])
@pytest.mark.parametrize(("window", "stride"), [(1, 2), (3, 1), (3, 2), (5, 2), (7, 2)])
def test_symmetric_padding_is_half_the_kernel_on_each_side(window, stride, shape):
    x = noise(2, *shape, 3)
    ours = randomised(ConvNorm(4, window, stride, padding="symmetric", activation="relu"), x)
    pad = keras.layers.ZeroPadding2D(window // 2)
    stock = stock_layers(ours, x, pad, keras.layers.Conv2D(4, window, stride, use_bias=False))
    assert_all_close([ours(x)], [stock(x)])


@pytest.mark.parametrize("options", [{"frozen_statistics": True}, {"trainable": False}])
def test_frozen_statistics_are_used_in_training_and_never_move(options):
    x = noise(2, 5, 5, 3)
    layer = randomised(ConvNorm(4, 3, **options), x)
    before = layer.get_weights()
    assert_all_close(output_and_gradients(layer, x, True), output_and_gradients(layer, x, False))
    assert_all_close(layer.get_weights(), before, atol=0)


@pytest.mark.parametrize("grid", [(2, 5, 5), (2, 3, 5, 5)])
def test_the_shortcut_is_added_before_the_activation(grid):
    x, shortcut = noise(*grid, 3), noise(*grid, 4)
    linear, rectified = randomised(ConvNorm(4), x), randomised(ConvNorm(4, activation="relu"), x)
    assert_all_close([rectified(x, shortcut=shortcut)], [np.maximum(linear(x) + shortcut, 0)])


@pytest.mark.parametrize(
    ("window", "last"),
    [
        ((3, 3), ["Relu", "BiasAdd", "Conv2D"]),
        ((1, 3, 3), ["Reshape", "Relu", "BiasAdd", "Conv2D", "Reshape"]),
        ((3, 1, 1), ["Reshape", "Relu", "BiasAdd", "Conv2D", "Reshape"]),
        ((3, 3, 3), ["Relu", "BiasAdd", "Conv3D"]),
    ],
)
def test_folded_conv_norm_traces_to_the_sequence_that_fuses(window, last):
    x = noise(2, *[8] * len(window), 3)
    layer = randomised(ConvNorm(4, window, padding="symmetric", activation="relu"), x)
    node = tf.function(layer).get_concrete_function(x).outputs[0].op
    chain = []
    while node.inputs:
        node = node.inputs[0].op
        chain.append(node.type)
    assert chain[:-1] == last


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("strides", [(1, 1, 1), (2, 2, 2), (2, 1, 1), (1, 2, 2)])
@pytest.mark.parametrize("window", [(1, 1, 1), (1, 3, 3), (3, 1, 1), (2, 4, 4), (7, 3, 3)])
def test_a_convolution_on_images_equals_conv3d_at_any_length(window, strides, symmetric):
    kernel = tf.constant(noise(*window, 3, 4))

    @tf.function(input_signature=[tf.TensorSpec((None, None, 6, 5, 3))], autograph=False)
    def on_images(x):
        asked = Convolution(x, kernel, strides, symmetric)
        return tf.reshape(asked.on_images(always=True).run(), asked.output_shape())

    for frames in (1, 4, 5):
        x = noise(2, frames, 6, 5, 3)
        if symmetric and window == (2, 4, 4):  # an even window has one more step before it than after
            padded = np.pad(x, [(0, 0), (1, 0), (2, 1), (2, 1), (0, 0)])
        else:
            padded = np.pad(x, [(0, 0), *((size // 2,) * 2 for size in window), (0, 0)]) if symmetric else x
        expected = tf.nn.conv3d(padded, kernel, (1, *strides, 1), "VALID" if symmetric else "SAME")
        assert_all_close([on_images(x)], [expected])


def test_the_portable_batch_norm_equals_the_fused_one(monkeypatch):
    x, gamma, beta = (tf.constant(value) for value in (noise(2, 3, 4, 4, 5) + 1, *noise(2, 5)))
    fused = batch_norm(x, gamma, beta, 1e-3)
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    assert_all_close(batch_norm(x, gamma, beta, 1e-3), fused)


@pytest.mark.parametrize("contrast", [100, -30])
@pytest.mark.parametrize(("right", "down"), [(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0)])
def test_motion_cells_show_the_direction_whatever_the_contrast(right, down, contrast):
    time, row, column = np.mgrid[:4, :32, :32]
    blob = np.exp(-((column - 16 - 2 * right * time) ** 2 + (row - 16 - 2 * down * time) ** 2) / 30)
    clip = np.uint8(128 + contrast * blob)[None, ..., None].repeat(3, -1)
    cells = MotionCells()(clip).numpy()
    assert cells.shape == (1, 4, 8, 8, 14)
    for first in (0, 3):
        left, up = cells[0, 0, 3:5, 3:5, first : first + 2].mean((0, 1))
        assert [np.sign(value) * (abs(value) > 0.1) for value in (left, up)] == [-right, -down]
    grey = clip[0, ..., 0].reshape(4, 8, 2, 2, 8, 2, 2).mean((3, 6)).swapaxes(2, 3).reshape(4, 8, 8, 4)
    np.testing.assert_allclose(cells[0, ..., 10:], (grey / 128 - 1) / 4, atol=1e-5)


def non_local_by_numpy(video, theta, phi, g, w_z):
    def pooled(maps):
        rows, columns = range(0, maps.shape[1], 2), range(0, maps.shape[2], 2)
        return np.concatenate([maps[:, i : i + 2, j : j + 2].max(axis=(1, 2)) for i in rows for j in columns])

    return softmax(video @ theta @ pooled(video @ phi).T, axis=-1) @ pooled(video @ g) @ w_z + video


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("piece_entries", [2**23, 500])
def test_non_local_matches_numpy_on_each_video_alone(piece_entries, training):
    videos = noise(2, 3, 5, 6, 8)
    images = videos.reshape(6, 5, 6, 8)
    block = randomised(NonLocal(3, piece_entries), images)
    assert [weight.shape for weight in block.get_weights()] == [(8, 4), (8, 4), (8, 4), (4, 8)]
    expected = np.concatenate([non_local_by_numpy(video, *block.get_weights()) for video in videos])
    assert_all_close([block(images, training=training)], [expected])


def test_non_local_has_the_same_gradients_in_pieces():
    x = noise(4, 4, 4, 8)
    whole, pieces = randomised(NonLocal(2), x), randomised(NonLocal(2, piece_entries=80), x)
    found = tf.function(lambda: output_and_gradients(pieces, x, True))()
    assert_all_close(found, output_and_gradients(whole, x, True))


def test_non_local_never_makes_the_whole_attention_matrix():
    block = NonLocal(8)
    graph = tf.function(block).get_concrete_function(tf.TensorSpec((8, 56, 56, 256))).graph
    sizes = [output.shape.num_elements() or 0 for node in graph.get_operations() for output in node.outputs]
    assert max(sizes) <= block.piece_entries < 157e6 / 10


def test_non_local_mixes_frames_but_never_videos():
    x = noise(4, 4, 4, 8)
    block = randomised(NonLocal(2), x)
    changed = x.copy()
    changed[3] += 1
    moved = np.abs(block(changed) - block(x)).max(axis=(1, 2, 3))
    assert list(moved > 0) == [False, False, True, True]


def test_consensus_matches_numpy():
    logits = noise(3, 4, 5)
    assert_all_close(
        [Consensus("average")(logits), Consensus("max")(logits)], [logits.mean(1), logits.max(1)]
    )
    assert_all_close([Consensus("weighted")(logits)], [logits.mean(1)])
    weighted = randomised(Consensus("weighted"), logits)
    assert_all_close([weighted(logits)], [np.average(logits, 1, weights=np.exp(weighted.get_weights()[0]))])


def test_pixels_are_normalised_per_channel():
    pixels = np.array([[0, 128, 255], [255, 1, 0]], "uint8")
    mean, std = (0.4, 0.5, 0.6), (0.1, 0.2, 0.3)
    assert_all_close([NormalizePixels(mean, std)(pixels)], [(pixels / 255 - mean) / std])


def test_time_folds_video_by_video_and_unfolds_again():
    clips = noise(2, 3, 4)
    np.testing.assert_array_equal(FoldTime()(clips), np.concatenate(clips))
    np.testing.assert_array_equal(UnfoldTime(3)(np.concatenate(clips)), clips)


LAYERS = [
    (lambda: ConvNorm(4, (3, 5), 2, padding="symmetric", activation="hard_silu", epsilon=0.1), (4, 6, 6, 3)),
    (lambda: ConvNorm(None, 3, scale=False, frozen_statistics=True), (4, 6, 6, 3)),
    (lambda: ConvNorm(4, 3, 2), (2, 4, 6, 6, 3)),
    (MotionCells, (2, 3, 8, 8, 3)),
    (lambda: NonLocal(2, piece_entries=64), (4, 4, 4, 4)),
    (lambda: Consensus("weighted"), (2, 3, 4)),
    (lambda: NormalizePixels((0.4, 0.5, 0.6), (0.1, 0.2, 0.3)), (2, 3)),
    (lambda: UnfoldTime(2), (4, 3)),
    (FoldTime, (2, 3, 4)),
]


@pytest.mark.parametrize(("make", "shape"), LAYERS)
def test_config_rebuilds_the_layer(make, shape):
    x = noise(*shape)
    layer = randomised(make(), x)
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(layer)))
    copy = randomised(keras.saving.deserialize_keras_object(config), x)
    np.testing.assert_array_equal(copy(x, training=True), layer(x, training=True))
    assert copy.compute_output_shape(shape) == layer(x).shape


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(("make", "shape"), LAYERS)
def test_precision_can_change_after_building(make, shape, training):
    x = noise(*shape)
    layer = randomised(make(), x)
    expected = layer(x, training=training)
    layer.dtype_policy = "mixed_bfloat16"
    found = layer(x, training=training)
    assert found.dtype == tf.bfloat16
    np.testing.assert_allclose(tf.cast(found, "float32"), expected, atol=0.02 * np.abs(expected).max())


def test_unknown_padding_is_refused():
    with pytest.raises(ZooError, match=r"padding 'valid'.*same, symmetric"):
        ConvNorm(4, padding="valid")
