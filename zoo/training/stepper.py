"""One optimiser step on a batch, in pieces when the batch does not fit in memory."""

import math
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import keras
import tensorflow as tf

from zoo import hardware
from zoo.errors import ZooError
from zoo.models.action_model import ActionModel
from zoo.objectives.labels import label_terms
from zoo.progress import log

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
    """Accumulates gradients over pieces of at most `piece` clips, and halves that if memory runs out."""

    def __init__(
        self,
        network: keras.Model,
        optimizer: keras.Optimizer,
        piece: int,
        terms: Callable[..., dict] = label_terms,
    ) -> None:
        self.piece = piece
        self._network, self._terms = network, terms
        variables = network.trainable_weights
        self._gradients = tf.function(self._compute_gradients, reduce_retracing=True, autograph=False)
        self._apply = tf.function(lambda gradients: optimizer.apply(gradients, variables), autograph=False)

    def step(self, inputs: tf.Tensor, targets: Any, weights: tf.Tensor) -> dict[str, float]:
        """Update the weights, and return the batch's loss, accuracy and other terms."""
        while True:
            try:
                gradients, scores = self._accumulate((inputs, targets, weights))
                break
            except tf.errors.ResourceExhaustedError as error:
                if self.piece == 1:
                    raise ZooError(
                        "Even one clip does not fit in memory. Lower --size or --frames."
                    ) from error
                self.piece //= 2
                log.info(f"Out of memory: accumulating gradients over pieces of {self.piece} clips.")
        self._apply(gradients)
        return {name: float(score) for name, score in scores.items()}

    def _accumulate(self, batch: tuple) -> Any:
        size = len(batch[0])
        pieces = math.ceil(size / self.piece)
        total = None
        for number in range(pieces):
            first, last = size * number // pieces, size * (number + 1) // pieces
            piece = batch if pieces == 1 else tf.nest.map_structure(itemgetter(slice(first, last)), batch)
            result = self._gradients(*piece, tf.constant((last - first) / size))
            total = result if total is None else tf.nest.map_structure(tf.add, total, result)
        return total

    def _compute_gradients(
        self, inputs: tf.Tensor, targets: Any, weights: tf.Tensor, share: tf.Tensor
    ) -> tuple[list[tf.Tensor], dict[str, tf.Tensor]]:
        with tf.GradientTape() as tape:
            terms = self._terms(self._network(inputs, training=True), targets, weights)
            terms["loss"] += sum(tf.cast(penalty, tf.float32) for penalty in self._network.losses)
            terms = {name: share * term for name, term in terms.items()}
        variables = [variable.value for variable in self._network.trainable_weights]
        gradients = tape.gradient(
            terms["loss"], variables, unconnected_gradients=tf.UnconnectedGradients.ZERO
        )
        return [tf.convert_to_tensor(each) for each in gradients], terms
