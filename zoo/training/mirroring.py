"""Running a training pass on every replica, as if one device had the whole batch.

The model's variables stay plain ones on each worker's first device, so that probes, validation and export
need know nothing of replicas. Replicas only read them, and what a pass changes is assigned once.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from zoo.layers import replicas
from zoo.training.team import Team

_RANDOM = (
    keras.layers.Dropout,
    keras.layers.AlphaDropout,
    keras.layers.GaussianDropout,
    keras.layers.GaussianNoise,
)


class Mirrored:
    """`function(part, *common)` for a part on each of this worker's replicas. All must give one result."""

    def __init__(self, function: Callable[..., Any], network: keras.Model, team: Team) -> None:
        self._function, self._network, self._team = function, network, team
        self._state = network.non_trainable_variables
        self._traced: dict[int, Callable[..., Any]] = {}

    def __call__(self, parts: Sequence[Any], *common: Any) -> Any:
        # Workers' shares differ in size, yet their graphs must be the same, so sizes are left open.
        if len(common) not in self._traced:
            specs = tf.nest.map_structure(_any_rows, (parts, *common))
            with _whole_batch_layers(self._network):
                traced = tf.function(self._run, autograph=False).get_concrete_function(*specs)
            self._traced[len(common)] = traced
        return self._traced[len(common)](parts, *common)

    def _run(self, parts: Sequence[Any], *common: Any) -> Any:
        strategy, first = self._team.strategy, self._team.own[0]
        spread = strategy.experimental_distribute_values_from_function(
            lambda context: parts[context.replica_id_in_sync_group - first]
        )
        replica = tf.autograph.experimental.do_not_convert(lambda *given: self._replica(*given))
        result, changes = strategy.experimental_local_results(strategy.run(replica, (spread, *common)))[0]
        for place, value in changes.items():
            self._state[place].assign(value)
        return result

    def _replica(self, *arguments: Any) -> tuple[Any, dict[int, tf.Tensor]]:
        with keras.StatelessScope(collect_losses=True, initialize_variables=False) as scope:
            result = self._function(*arguments)
        values = map(scope.get_current_value, self._state)
        return result, {place: value for place, value in enumerate(values) if value is not None}


def add_up(gradients: list[tf.Tensor]) -> list[tf.Tensor]:
    """The sums over replicas, sent as one tensor, since each exchange has a fixed cost."""
    if replicas.count() == 1:
        return gradients
    joined = replicas.total(tf.concat([tf.reshape(tf.cast(each, tf.float32), [-1]) for each in gradients], 0))
    sums = tf.split(joined, [tf.size(each) for each in gradients])
    return [
        tf.cast(tf.reshape(x, tf.shape(each)), each.dtype) for x, each in zip(sums, gradients, strict=True)
    ]


def _any_rows(x: tf.Tensor) -> tf.TensorSpec:
    return tf.TensorSpec([None, *x.shape[1:]] if x.shape.rank else [], x.dtype)


@contextlib.contextmanager
def _whole_batch_layers(network: keras.Model) -> Iterator[None]:
    """For a while, Keras's batch norm takes the whole batch's statistics, and its dropout that mask."""
    with contextlib.ExitStack() as undo:
        for layer in network._flatten_layers():
            if isinstance(layer, keras.layers.BatchNormalization):
                undo.callback(setattr, layer, "synchronized", layer.synchronized)
                layer.synchronized = True
            elif isinstance(layer, _RANDOM):
                undo.callback(vars(layer).pop, "call")
                vars(layer)["call"] = _in_place(layer.call)
        yield


def _in_place(call: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    def placed(inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        noisy = functools.partial(call, training=training)
        return replicas.in_place(noisy, inputs) if training else noisy(inputs)

    return placed
