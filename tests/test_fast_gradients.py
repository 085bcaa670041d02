"""The quick optimiser and the quick gradients give what Keras's plain ones do."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from zoo.layers import FusedAdam, Recurrent


@pytest.mark.parametrize("options", [{}, {"global_clipnorm": 0.5}, {"amsgrad": True, "clipvalue": 0.1}])
@pytest.mark.parametrize("traced", [False, True])
def test_fused_adam_makes_adamws_updates(options, traced):
    def descend(kind):
        rng = np.random.default_rng(0)
        variables = [keras.Variable(rng.normal(size=shape).astype("f")) for shape in ((4, 3), (3,))]
        optimizer = kind(keras.optimizers.schedules.CosineDecay(0.1, 8), weight_decay=0.3, **options)
        optimizer.exclude_from_weight_decay(variables[1:])
        optimizer.build(variables)
        apply = tf.function(optimizer.apply, autograph=False) if traced else optimizer.apply
        for size in (1, 0.01, 3, 0.1):
            apply([tf.constant(size * rng.normal(size=each.shape), tf.float32) for each in variables])
        return [each.numpy() for each in variables + optimizer.variables]

    for ours, theirs in zip(descend(FusedAdam), descend(keras.optimizers.AdamW), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("length", [5, None])
def test_the_lstms_gradients_are_kerass(length, traced):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x, state, aim = (tf.constant(rng.normal(size=s), tf.float32) for s in ((3, 5, 6), (3, 8), (3, 5, 4)))
    theirs, ours = keras.layers.LSTM(4, return_sequences=True, return_state=True), Recurrent(4)
    theirs.build((None, 5, 6))
    ours.build((None, length, 6))
    ours.set_weights(theirs.get_weights())

    def gradients(layer, x, state):
        with tf.GradientTape() as tape:
            tape.watch([x, state])
            start = {"state": state} if layer is ours else {"initial_state": tf.split(state, 2, -1)}
            outputs, *last = layer(x, training=True, **start)
            loss = tf.reduce_sum(outputs * aim) + tf.reduce_sum(tf.concat(last, -1) ** 2)
        return tape.gradient(loss, [x, state, *(weight.value for weight in layer.trainable_weights)])

    def quick(x, state):
        return gradients(ours, x, state)

    if traced:
        quick = tf.function(
            quick, [tf.TensorSpec([None, length, 6]), tf.TensorSpec([None, 8])], autograph=False
        )
    for got, expected in zip(quick(x, state), gradients(theirs, x, state), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)
