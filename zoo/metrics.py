"""Keras metrics for online action detection, in constant memory."""

import numbers
from typing import Any

import keras
from keras import ops

from zoo.errors import ZooError

__all__ = ["MeanAveragePrecision", "MeanCalibratedAveragePrecision"]

Tensor = Any  # each backend has its own class

# Bins are even in asinh(log-odds / 4), from -5 to 5. They are 0.0025 wide in log-odds near even odds,
# and reach ±297, beyond any float32 probability but 0 and 1.
_BINS, _KNEE, _REACH = 16384, 4.0, 5.0
# Float32 stops counting at 2²⁴, so whole blocks of this size are carried to a second variable.
_BLOCK = 4096.0


@keras.saving.register_keras_serializable(package="zoo")
class MeanAveragePrecision(keras.metrics.Metric):
    """The mean, over the classes that have positives, of each one's average precision against the rest.

    Scores are (batch, classes) or (batch, time, classes), and labels are integers or multi-hot. A chunk
    with a sample weight of 0 is ignored. Scores are counted in fine bins, so the result is close to the
    exact one of `zoo evaluate`. It is 0 until there is a positive.

    Args:
        background: a class to leave out of the mean.
        from_logits: the scores are logits of a softmax, not probabilities.

    Example:
        metric = zoo.metrics.MeanAveragePrecision(21, background=0, from_logits=True)
        model.compile(optimizer, loss, weighted_metrics=[metric])
    """

    def __init__(
        self, num_classes: int, *, background: int | None = None, from_logits: bool = False, **kwargs: Any
    ) -> None:
        least = 2 if from_logits or background is not None else 1
        if not isinstance(num_classes, int | numbers.Integral) or num_classes < least:
            raise ZooError(f"num_classes is {num_classes!r}, but it must be a whole number, {least} or more.")
        if background is not None and background not in range(num_classes):
            raise ZooError(f"background is {background!r}, but it must be None or 0 to {num_classes - 1}.")
        super().__init__(**kwargs)
        self.num_classes, self.from_logits = int(num_classes), from_logits
        self.background = None if background is None else int(background)
        shape = (2, self.num_classes, _BINS)  # negatives, then positives; the highest scores first
        self._blocks = self.add_variable(shape, "zeros", "float32", name="blocks")
        self._units = self.add_variable(shape, "zeros", "float32", name="units")
        self._faults = self.add_variable((), "zeros", "float32", name="faults")

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None) -> None:
        labels, scores = _floats(y_true), _floats(y_pred)
        positive, good_labels = self._positives(labels, scores)
        weights = _chunk_weights(scores, getattr(y_pred, "_keras_mask", None), sample_weight)
        log_odds = _softmax_log_odds(scores) if self.from_logits else ops.log(scores) - ops.log1p(-scores)

        # The log-odds of a probability outside [0, 1] are NaN.
        good_scores = ops.logical_not(ops.any(ops.isnan(log_odds), -1))
        counts = weights > 0
        wanted = "finite logits" if self.from_logits else "from 0 to 1. For logits, pass from_logits=True"
        self._require(
            ops.logical_and(weights >= 0, ops.isfinite(weights)), "Sample weights must be 0 or more."
        )
        self._require(ops.where(counts, good_scores, True), f"Scores must not be NaN, and must be {wanted}.")
        self._require(
            ops.where(counts, good_labels, True),
            f"Labels must be multi-hot, or whole numbers from 0 to {self.num_classes - 1}. "
            "To ignore a chunk, give it a sample weight of 0.",
        )

        rows = ops.cast(positive, "int32") * self.num_classes + ops.arange(self.num_classes, dtype="int32")
        cells = ops.reshape(rows * _BINS + _bins(log_odds), (-1,))
        amounts = ops.reshape(weights[..., None] * ops.ones_like(scores), (-1,))
        added = ops.segment_sum(amounts, cells, num_segments=2 * self.num_classes * _BINS)
        units = self._units + ops.reshape(added, self._units.shape)
        carried = ops.floor(units / _BLOCK)
        self._blocks.assign_add(carried)
        self._units.assign(units - carried * _BLOCK)

    def result(self) -> Tensor:
        counts = self._blocks * _BLOCK + self._units
        false, true = ops.unstack(ops.cumsum(counts, axis=-1))
        positives, negatives = true[:, -1:], false[:, -1:]
        precisions = ops.divide_no_nan(true, true + false * self._false_weight(positives, negatives))
        averages = ops.divide_no_nan(ops.sum(precisions * counts[1], -1), positives[:, 0])
        actions = _floats([number != self.background for number in range(self.num_classes)])
        scored = actions * _floats(positives[:, 0] > 0)
        mean = ops.divide_no_nan(ops.sum(averages * scored), ops.sum(scored))
        return ops.cast(ops.where(self._faults > 0, float("nan"), mean), self.dtype)

    def get_config(self) -> dict[str, Any]:
        names = ("num_classes", "background", "from_logits")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _false_weight(self, positives: Tensor, negatives: Tensor) -> Tensor:
        return 1.0

    def _positives(self, labels: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Which classes each chunk has, and whether its label makes sense."""
        shape = tuple(scores.shape)
        if len(shape) >= 2 and shape[-1] in (None, self.num_classes):
            if _fits(labels, (*shape[:-1], self.num_classes)):
                # Rows may be divided by their sum. Smoothed labels do not say which classes are positive.
                top = ops.max(labels, -1, keepdims=True)
                positive = ops.logical_and(labels > 0, labels <= 1)
                good = ops.where(positive, ops.equal(labels, top), ops.equal(labels, 0))
                return positive, ops.all(good, -1)
            if _fits(labels, shape[:-1]):
                labels = labels[..., None]
            if _fits(labels, (*shape[:-1], 1)):
                positive = ops.equal(labels, ops.arange(self.num_classes, dtype="float32"))
                return positive, ops.any(positive, -1)
        raise ZooError(
            f"{self.name} got scores of shape {shape} and labels of shape {tuple(labels.shape)}. Scores "
            f"must end in {self.num_classes} classes, and labels have the same shape or lack that axis."
        )

    def _require(self, conditions: Tensor, remedy: str) -> None:
        holds, message = ops.all(conditions), f"{self.name} got bad input. {remedy}"
        try:
            if not bool(holds):
                raise ZooError(message)
        except TypeError:  # A traced tensor has no value yet.
            # XLA drops assertions, so a fault also turns the result into NaN.
            self._faults.assign_add(1 - _floats(holds))
            if keras.backend.backend() == "tensorflow":
                import tensorflow as tf

                tf.debugging.Assert(holds, [message])


@keras.saving.register_keras_serializable(package="zoo")
class MeanCalibratedAveragePrecision(MeanAveragePrecision):
    """`MeanAveragePrecision` as if each class had as many negatives as positives.

    Precision is `TP / (TP + FP / w)`, with `w = negatives / positives`, so chance scores 0.5.

    Example:
        metric = zoo.metrics.MeanCalibratedAveragePrecision(31, background=0)
    """

    def _false_weight(self, positives: Tensor, negatives: Tensor) -> Tensor:
        return ops.divide_no_nan(positives, negatives)


def _floats(values: Tensor) -> Tensor:
    return ops.cast(ops.convert_to_tensor(values), "float32")


def _fits(tensor: Tensor, shape: tuple[int | None, ...]) -> bool:
    pairs = zip(tensor.shape, shape, strict=False)
    return len(tensor.shape) == len(shape) and all(None in pair or pair[0] == pair[1] for pair in pairs)


def _chunk_weights(scores: Tensor, *factors: Tensor | None) -> Tensor:
    weights = ops.ones_like(scores[..., :1])
    for factor in (_floats(each) for each in factors if each is not None):
        missing = len(scores.shape) - len(factor.shape)
        weights = weights * factor[(..., *[None] * missing)]
    return ops.squeeze(weights, -1)


def _softmax_log_odds(logits: Tensor) -> Tensor:
    """Never through `1 − p`, which rounds all confident scores to 0."""
    shifted = logits - ops.max(logits, -1, keepdims=True)
    shares = ops.exp(shifted)
    top = ops.equal(ops.argmax(logits, -1)[..., None], ops.arange(ops.shape(logits)[-1], dtype="int32"))
    rest = ops.sum(ops.where(top, 0, shares), -1, keepdims=True)
    return shifted - ops.log(ops.where(top, rest, 1 + rest - shares))


def _bins(log_odds: Tensor) -> Tensor:
    place = ops.arcsinh(ops.where(ops.isnan(log_odds), 0, log_odds) / _KNEE) / _REACH
    return ops.cast(ops.clip((1 - place) * (_BINS / 2), 0, _BINS - 1), "int32")
