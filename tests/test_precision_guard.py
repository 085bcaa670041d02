"""Only some CPUs get Conv3D's bfloat16 gradient wrong, so these tests make every CPU do it."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.ops import gen_nn_ops

from zoo.layers import ConvNorm, precision
from zoo.layers.convolution import Convolution
from zoo.models.action_model import ActionModel
from zoo.models.blueprint import Blueprint
from zoo.training.stepper import Stepper

MIXED = "mixed_bfloat16"


class OwnKernel(keras.layers.Layer):
    def build(self, shape):
        self.weight = self.add_weight((3, 3, 3, shape[-1], 4))

    def call(self, x):
        return keras.ops.conv(x, self.weight, padding="same")


class FixedStatistics(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.inner = ConvNorm(4, 3, dtype=MIXED)

    def build(self, shape):
        self.inner.build(shape)

    def call(self, x):
        return self.inner(x, training=False)


def conv3d(**options):
    return keras.layers.Conv3D(4, 3, padding="same", **options)


# How to make the layer, and the model's precision.
CASES = {
    "conv-norm": (lambda: ConvNorm(4, 3), "bfloat16"),
    "frozen-statistics": (lambda: ConvNorm(4, 3, frozen_statistics=True), "bfloat16"),
    "conv3d": (conv3d, "bfloat16"),
    "conv3d-with-a-policy": (lambda: conv3d(dtype=MIXED), "float32"),
    "transposed": (lambda: keras.layers.Conv3DTranspose(4, 3), "bfloat16"),
    "nested": (lambda: keras.Sequential([keras.Sequential([conv3d(dtype=MIXED)])]), "bfloat16"),
    "own-kernel": (OwnKernel, "bfloat16"),
    "wrapped-conv-norm": (FixedStatistics, "bfloat16"),
}


@pytest.fixture
def faulty_cpu(monkeypatch):
    honest = gen_nn_ops.conv3d_backprop_filter_v2

    def faulty(*arguments, **options):
        gradient = honest(*arguments, **options)
        return gradient * np.nan if gradient.dtype == tf.bfloat16 else gradient

    monkeypatch.setattr(gen_nn_ops, "conv3d_backprop_filter_v2", faulty)


def by_fit(model, clips, labels):
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True), jit_compile=False)
    model.fit(clips, labels, verbose=0)


def by_stepper(model, clips, labels):
    optimizer = keras.optimizers.SGD()
    optimizer.build(model.trainable_weights)
    Stepper(model, optimizer, 2).step(clips, labels, tf.ones(2))


def learns(case, train):
    keras.utils.set_random_seed(0)
    make, asked = CASES[case]
    layer, frames = make(), keras.Input((2, 4, 4, 3), dtype="uint8")
    x = keras.layers.GlobalMaxPooling3D()(layer(keras.layers.Rescaling(1 / 255)(frames)))
    logits = keras.layers.Dense(2)(x)
    model = ActionModel(frames, logits)
    model.blueprint, model.precision = Blueprint(keras.Model(frames, logits)), asked
    policies, before = [part.dtype_policy for part in model._flatten_layers()], layer.get_weights()[0]
    clips = np.random.default_rng(0).integers(0, 256, (2, 2, 4, 4, 3), "uint8")
    train(model, tf.constant(clips), tf.constant([0, 1]))
    assert [part.dtype_policy for part in model._flatten_layers()] == policies
    step = layer.get_weights()[0] - before
    return np.isfinite(step).all() and step.any()


@pytest.mark.parametrize("train", [by_fit, by_stepper])
@pytest.mark.parametrize("case", CASES)
def test_training_never_meets_the_fault(faulty_cpu, case, train):
    assert learns(case, train)


def test_a_global_policy_is_guarded_too(faulty_cpu):
    keras.config.set_dtype_policy(MIXED)
    try:
        assert learns("conv3d", by_fit)
    finally:
        keras.config.set_dtype_policy("float32")


@pytest.mark.parametrize("case", CASES)
def test_without_the_guard_the_fault_ruins_training(faulty_cpu, monkeypatch, case):
    monkeypatch.setattr(precision, "_has_3d_kernel", lambda layer: False)
    monkeypatch.setattr(Convolution, "on_images", lambda self, always: self)
    assert not learns(case, by_stepper)


@pytest.mark.parametrize("window", [(3, 1, 1), (1, 3, 3), (3, 3, 3)])
def test_bfloat16_gradients_are_right_on_the_shapes_that_break_conv3d(window):
    random = np.random.default_rng(0)
    for frames, side, stride in itertools.product((1, 2, 3), (1, 2, 4), (1, 2)):
        x = random.normal(size=(16, frames, side, side, 32)).astype("float32")
        layer = ConvNorm(32, window, stride, frozen_statistics=True)
        upstream = random.normal(size=layer(x).shape)
        gradients = []
        for policy in ("float32", MIXED):
            layer.dtype_policy = policy
            with tf.GradientTape() as tape:
                y = layer(x, training=True)
            gradients.append(tape.gradient(y, layer.kernel.value, tf.cast(upstream, y.dtype)))
        expected, found = gradients
        np.testing.assert_allclose(found, expected, atol=0.03 * np.abs(expected).max())


def test_a_2d_stride_across_one_column_stays_in_float32():
    layers = [keras.layers.Conv2D(4, 3, 2, "same") for _ in range(2)]
    layers[1](layers[0](keras.Input((8, 2, 3))))
    with precision.safe_precision(layers, lowered=layers):
        assert [layer.compute_dtype for layer in layers] == ["bfloat16", "float32"]
