"""One optimiser step on a batch, in pieces when the batch does not fit in memory."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo import hardware
from zoo.errors import ZooError
from zoo.layers import replicas
from zoo.models.action_model import ActionModel
from zoo.objectives.labels import label_terms
from zoo.progress import log
from zoo.training.mirroring import Mirrored, add_up
from zoo.training.team import Team, split

# A step holds each layer's output, its gradient and the kernels' scratch copies.
_COPIES = 2


def clips_that_fit(model: ActionModel) -> int:
    """How many clips' activations take half of the free memory."""
    outputs = keras.tree.flatten([layer.output for layer in model.layers])
    # Time may be left open in a shape, or folded into the batch. Either way, assume every frame.
    frames = model.spec.frames
    values = sum(
        math.prod(size or frames for size in output.shape[1:]) * (frames if len(output.shape) == 4 else 1)
        for output in outputs
    )
    per_clip = values * _COPIES * (2 if model.precision == "bfloat16" else 4)
    return max(1, hardware.free_memory() // 2 // per_clip)


class Stepper:
    """Accumulates gradients over pieces of at most `piece` clips a device, halved if memory runs out.

    Args:
        terms, rows, coupled: as in a `Course`.
        shares: each replica's places in the global batch, of which `step` is given this worker's.
    """

    def __init__(
        self,
        network: keras.Model,
        optimizer: keras.Optimizer,
        piece: int,
        terms: Callable[..., dict] = label_terms,
        *,
        rows: Callable[..., tuple] = lambda *given: given,
        coupled: bool = False,
        team: Team | None = None,
        shares: list[range] | None = None,
    ) -> None:
        self.piece = piece
        self._network, self._terms, self._rows, self._coupled = network, terms, rows, coupled
        self._team, self._shares = team or Team(), shares
        variables = network.trainable_weights
        self._forward = self._compile(self._compute_rows)
        self._gradients = self._compile(self._compute_gradients)
        self._apply = tf.function(lambda gradients: optimizer.apply(gradients, variables), autograph=False)

    def step(self, inputs: tf.Tensor, targets: Any, weights: tf.Tensor) -> dict[str, float]:
        """Update the weights, and return the batch's loss, accuracy and other terms."""
        while True:
            try:
                gradients, scores = self._accumulate((inputs, targets, weights))
                break
            except tf.errors.ResourceExhaustedError as error:
                if self._team.replicas > 1:  # the others are in the middle of the step, and cannot go back
                    raise ZooError(
                        "A device's share of the batch does not fit in its memory. "
                        "Lower --batch_size, --size or --frames."
                    ) from error
                if self.piece == 1:
                    raise ZooError(
                        "Even one clip does not fit in memory. Lower --size or --frames."
                    ) from error
                self.piece //= 2
                log.info(f"Out of memory: accumulating gradients over pieces of {self.piece} clips.")
        self._apply(gradients)
        return {name: float(score) for name, score in scores.items()}

    def _compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if self._team.replicas > 1:
            return Mirrored(function, self._network, self._team)
        return tf.function(
            lambda parts, *common: function(parts[0], *common), reduce_retracing=True, autograph=False
        )

    def _accumulate(self, batch: tuple) -> Any:
        pieces = self._cut(batch)
        rows = self._preview(pieces) if self._coupled and len(pieces) > 1 else []
        total = None
        for number, (parts, share) in enumerate(pieces):
            others = [_join(rows[:number] + rows[number + 1 :])] if rows else []
            result = self._gradients(parts, tf.constant(share), *others)
            total = result if total is None else tf.nest.map_structure(tf.add, total, result)
        return total

    def _cut(self, batch: tuple) -> list[tuple[list, float]]:
        """For each piece, the part of each of this worker's replicas, and its share of the global batch."""
        shares, own = self._shares or [range(len(batch[2]))], self._team.own
        sizes, start = [len(share) for share in shares], shares[own[0]].start
        count = min(math.ceil(max(sizes) / self.piece), *sizes)
        if count == len(own) == 1:
            return [([batch], 1.0)]

        def part(places: range) -> tuple:
            return tf.nest.map_structure(lambda x: x[places.start - start : places.stop - start], batch)

        return [
            ([part(piece[replica]) for replica in own], sum(map(len, piece)) / sum(sizes))
            for piece in zip(*(split(share, count) for share in shares), strict=True)
        ]

    def _preview(self, pieces: list[tuple[list, float]]) -> list[tuple]:
        """Each piece's rows. Statistics and seeds are put back, so the real pass gives the same again."""
        state = self._network.non_trainable_variables
        before = [tf.identity(variable.value) for variable in state]
        try:
            return [self._forward(parts) for parts, _ in pieces]
        finally:
            for variable, value in zip(state, before, strict=True):
                variable.assign(value)

    def _compute_rows(self, part: tuple) -> tuple:
        inputs, targets, weights = part
        return replicas.gather(self._rows(self._network(inputs, training=True), targets, weights))

    def _compute_gradients(
        self, part: tuple, share: tf.Tensor, others: tuple | None = None
    ) -> tuple[list[tf.Tensor], dict[str, tf.Tensor]]:
        """With the `others`' rows as constants, this is the piece's part of the whole batch's gradient."""
        with tf.GradientTape() as tape:
            rows = self._compute_rows(part)
            terms = self._terms(*(rows if others is None else _join([rows, others])))
            penalty = sum(tf.cast(each, tf.float32) for each in self._network.losses)
            loss = (share if others is None else 1) * terms["loss"] + share * penalty
            loss /= replicas.count()  # each of them computes all of it
        terms["loss"] += penalty
        variables = [variable.value for variable in self._network.trainable_weights]
        gradients = tape.gradient(loss, variables, unconnected_gradients=tf.UnconnectedGradients.ZERO)
        gradients = add_up([tf.convert_to_tensor(each) for each in gradients])
        return gradients, {name: share * term for name, term in terms.items()}


def _join(rows: list[tuple]) -> tuple:
    return tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), *rows)
