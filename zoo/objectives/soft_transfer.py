"""Soft transfer: a student learns to give the features that a teacher gave for the same view.

After Zhang Peng, Wang Li, Mei Xue and Yuan Shenqiang. The adapters and the soft labels are ours.
"""

import dataclasses
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.layers import FusedAdam, PoolToGrid, replicas
from zoo.losses import Cosine, MultiKernelMMD
from zoo.models.action_model import ActionModel
from zoo.models.recipe import LOSSES, Teaching
from zoo.objectives.labels import UNLABELLED, label_terms
from zoo.objectives.scaffolded import Scaffolded, pick
from zoo.objectives.teacher import Teacher

LABEL, LOGITS = "label", "logits"
TEMPERATURE = 2.0


@dataclass(frozen=True)
class Hint:
    """One thing that the student imitates: a tap on a shared grid, or with no tap the teacher's logits."""

    loss: str
    tap: str | None
    grid: tuple[int, ...]
    channels: int

    @property
    def name(self) -> str:
        return _name(self.loss, self.tap)


@dataclass(frozen=True)
class Lesson:
    """Who teaches what, and how."""

    teacher: Teacher
    teacher_spec: InputSpec
    teaching: Teaching
    hints: tuple[Hint, ...]

    def teacher_network(self) -> keras.Model:
        """The loaded teacher, with an output for each hint.

        The small outputs are always there, so that switching their losses on finds them in the cache.
        """
        teacher = self.teacher.build()
        grids = {(hint.loss, hint.tap): hint.grid for hint in self.hints if hint.tap}
        if "features" in teacher.blueprint.taps:
            grids["mmd", "features"] = ()
        outputs = {
            _name(loss, tap): PoolToGrid(grid)(teacher.tap(tap)) for (loss, tap), grid in grids.items()
        }
        return keras.Model(teacher.input, {**outputs, "soft_labels": teacher.output})


class TaughtModel(Scaffolded):
    """A student with adapters to its teacher's shapes. `blueprint.network` is the student alone.

    It returns logits, and in training a dict that has the adapters' outputs too.
    """

    lesson: Lesson

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        return (
            super().call(inputs, training, mask)
            if training
            else self.blueprint.network(inputs, training=False)
        )

    def rows(self, outputs: Any, targets: Any, weights: Any, active: Container[str] = LOSSES) -> tuple:
        """What `terms` needs of each clip. Taps are large, so each gives only its clip's loss."""
        hints = {}
        for hint in self.lesson.hints:
            if hint.loss in active:
                pair = targets[hint.name], outputs[hint.name]
                hints[hint.name] = pair if hint.loss == "mmd" else _EACH_CLIP[hint.loss](*pair)
        return outputs[LOGITS], targets[LABEL], weights, hints

    def terms(
        self, logits: Any, labels: Any, weights: Any, hints: dict[str, Any], active: Container[str] = LOSSES
    ) -> dict[str, Any]:
        """The total `loss` of some `rows`, with the accuracy and each unweighted term beside it."""
        terms = label_terms(logits, labels, weights)
        total = terms["loss"] * float("labels" in active)
        for hint in self.lesson.hints:
            if hint.loss in active:
                rows = hints[hint.name]
                terms[hint.name] = MultiKernelMMD().of_rows(*rows) if hint.loss == "mmd" else ops.mean(rows)
                total += getattr(self.lesson.teaching, hint.loss) * terms[hint.name]
        return {**terms, "loss": total}

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        labels = ops.cast(pick(y, LABEL), "int32")
        weights = ops.ones_like(labels, "float32") * (1.0 if sample_weight is None else sample_weight)
        if training and not isinstance(y, dict):
            raise ZooError("A taught model needs its teacher's features. Fit it on zoo.dataset(..., model).")
        if training:
            loss = self.terms(*replicas.gather(self.rows(y_pred, y, weights)))["loss"] + sum(self.losses)
        else:
            loss = label_terms(*replicas.gather((pick(y_pred, LOGITS), labels, weights)))["loss"]
        return loss / replicas.count()

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        labels = pick(y, LABEL)
        known = ops.cast(ops.not_equal(labels, UNLABELLED), "float32")
        return super().compute_metrics(x, labels, pick(y_pred, LOGITS), known)


def with_teacher(student: ActionModel, teacher: Teacher, teaching: Teaching) -> TaughtModel:
    """Give a student adapters. This needs only the teacher's shapes, so it works offline."""
    outline = teacher.build(shapes_only=True)
    frames = outline.input.shape[1] or student.spec.frames
    teacher_spec = dataclasses.replace(outline.spec, frames=frames)
    hints = _plan_hints(student, outline, teacher_spec, teaching)
    outputs = {LOGITS: student.output}
    for hint in hints:
        if hint.tap is None and outline.card.classes == student.card.classes:
            x = keras.layers.Identity()(student.output)
        else:
            x = PoolToGrid(hint.grid)(student.tap(hint.tap or "features"))
            if not hint.tap or teaching.standardise or x.shape[-1] != hint.channels:
                x = keras.layers.Dense(hint.channels, name=f"adapter_{hint.name}")(x)
        outputs[hint.name] = x
    model = TaughtModel.around(student, outputs)
    if outline.learnt_from:
        model.note_learning(outline.learnt_from)
    model.lesson = Lesson(teacher, teacher_spec, teaching, hints)
    model.output_names = [LOGITS]  # or older Keras names the metrics after an adapter
    model.compile(
        optimizer=FusedAdam(),
        weighted_metrics=[keras.metrics.SparseCategoricalAccuracy("accuracy")],
    )
    return model


def _plan_hints(
    student: ActionModel, teacher: ActionModel, teacher_spec: InputSpec, teaching: Teaching
) -> tuple[Hint, ...]:
    ours, theirs = student.tap_shapes(student.spec), teacher.tap_shapes(teacher_spec)

    def shared(tap: str) -> str:
        if tap in ours and tap in theirs:
            return tap
        raise ZooError(
            f"The student's taps {list(ours)} and the teacher's {list(theirs)} do not share {tap!r}. "
            "Name shared ones with --taps, or add them to the Blueprint."
        )

    hints = []
    if teaching.cosine:
        # A network with no inner taps in common can still give or take the pooled features.
        usual = [tap for tap in _ROLES if tap in ours and tap in theirs] or ["features"]
        for tap in map(shared, dict.fromkeys(teaching.taps or usual)):
            grid: tuple[int, ...] = ()
            if len(ours[tap]) == len(theirs[tap]) == 4:
                limit = teaching.grid or ours[tap][:3]
                grid = tuple(map(min, ours[tap][:3], theirs[tap][:3], limit))
            hints.append(Hint("cosine", tap, grid, theirs[tap][-1]))
    if teaching.mmd:
        hints.append(Hint("mmd", shared("features"), (), theirs["features"][-1]))
    if teaching.soft_labels:
        hints.append(Hint("soft_labels", None, (), len(teacher.card.classes)))
    if not hints:
        raise ZooError(
            "cosine, mmd and soft_labels are all 0, so the teacher has no part. Use --teacher none."
        )
    return tuple(hints)


def _soft_labels(target: Any, prediction: Any) -> Any:
    wanted, given = (ops.log_softmax(ops.cast(x, "float32") / TEMPERATURE) for x in (target, prediction))
    return TEMPERATURE**2 * ops.sum(ops.exp(wanted) * (wanted - given), -1)


def _name(loss: str, tap: str | None) -> str:
    return f"{loss}_{tap}" if tap else loss


_ROLES = ("middle", "late", "last")
_EACH_CLIP: dict[str, Any] = {"cosine": Cosine(reduction=None), "soft_labels": _soft_labels}
