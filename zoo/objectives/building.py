"""`zoo.build`: a model from the catalogue, with a teacher if one is named."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from zoo import storage
from zoo.errors import ZooError
from zoo.models import assembly, catalogue
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Teaching
from zoo.objectives.online import online
from zoo.objectives.soft_transfer import with_teacher
from zoo.objectives.teacher import Teacher
from zoo.progress import log

TEACHING = {field.name for field in dataclasses.fields(Teaching)}


def build(
    name: str,
    classes: Sequence[str] | int | None = None,
    weights: storage.PathLike | None = "default",
    *,
    teacher: storage.PathLike | None = None,
    precision: str = "auto",
    **options: Any,
) -> ActionModel:
    """Build a compiled Keras model from uint8 frames to logits.

    >>> model = zoo.build("mdn", teacher="i3d", classes=records.classes)
    >>> model.fit(zoo.dataset(records, "train", model), epochs=5)

    Args:
        name: one of `zoo.list_models()`.
        classes: their names, or a count. By default, those of the pretrained weights, else 400.
        weights: `"default"` (pretrained where there are any, and random for a student), None, a weights
            name, a path, or a registered version, which also gives the classes and options left out.
        teacher: `i3d`, `i3d:rgb_scratch`, `r2plus1d` or a registered version. Its weights are not needed
            until `zoo.dataset` caches its features. Plain `fit` runs all the losses together.
        precision: what training steps compute in: `auto`, `float32` or `bfloat16`.
        **options: the builder's own, which `zoo models` lists, and the fields of `zoo.Teaching`.
    """
    if catalogue.is_timed(name):
        if str(teacher).lower() != "none":
            raise ZooError(f"{name} learns from timed labels, and cannot have a teacher. Leave it out.")
        return online(assembly.build(name, classes, weights, precision=precision, **options))
    changes = {key: options.pop(key) for key in TEACHING & options.keys()}
    if teacher is None or str(teacher).lower() == "none":
        # Saying "none" outright lets a recipe for a taught model train the same one alone.
        if changes and teacher is None:
            raise ZooError(
                f"{min(changes)} applies only to a taught model. Name a --teacher, or leave it out."
            )
        return assembly.build(name, classes, weights, precision=precision, **options)
    if not isinstance(teacher, str | os.PathLike):
        raise ZooError(
            f"The teacher is a {type(teacher).__name__}. Register it with zoo.save, and give its name."
        )
    if weights == "default":
        log.info("The student starts from random weights. To start from others, name them with --weights.")
    student = assembly.build(
        name, classes, None if weights == "default" else weights, precision=precision, **options
    )
    teaching = dataclasses.replace(student.blueprint.recipe.teaching, **changes)
    if student.card.flow:
        raise ZooError(f"A student sees RGB, as its teacher does, but this {name} takes flow. Leave out one.")
    return with_teacher(student, Teacher.named(teacher, teaching.teacher_size), teaching)
