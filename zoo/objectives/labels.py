"""Learning from labels."""

from typing import Any

from keras import ops

UNLABELLED = -1


def label_terms(logits: Any, labels: Any, weights: Any) -> dict[str, Any]:
    """The weighted cross-entropy and the accuracy. Unlabelled clips add to neither."""
    known = ops.cast(ops.not_equal(labels, UNLABELLED), "float32")
    logits = ops.cast(logits, "float32")
    if len(logits.shape) == 3:  # each frame's
        logits = ops.mean(logits, 1)
    losses = ops.sparse_categorical_crossentropy(ops.maximum(labels, 0), logits, from_logits=True)
    correct = ops.cast(ops.equal(ops.argmax(logits, -1), labels), "float32")
    return {
        "loss": ops.mean(known * weights * losses),
        "top1": ops.sum(correct) / ops.maximum(ops.sum(known), 1),
    }
