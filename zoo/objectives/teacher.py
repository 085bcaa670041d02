"""A teacher, held by name so that no student ever contains it."""

import contextlib
from dataclasses import dataclass
from typing import Any

from zoo import registry, storage
from zoo import weights as pretrained
from zoo.errors import ZooError, unknown
from zoo.models import catalogue
from zoo.models.action_model import ActionModel
from zoo.models.assembly import build


@dataclass(frozen=True)
class Teacher:
    architecture: str
    weights: storage.PathLike
    size: int | None

    @classmethod
    def named(cls, reference: storage.PathLike, size: int | None) -> "Teacher":
        """Resolve `i3d`, `i3d:rgb_scratch`, or a registered version."""
        if registry.exists(reference):
            version = registry.find(reference)
            return cls(version.card.architecture, version, size)
        name, _, weights = str(reference).partition(":")
        if not catalogue.own_classes(name):
            trained = [each for each in catalogue.list_models() if catalogue.own_classes(each)]
            raise unknown("teacher", reference, [*trained, *registry.names(), "none"])
        return cls(name, weights or "default", size)

    def __str__(self) -> str:
        if isinstance(self.weights, registry.Version):
            return str(self.weights)
        return self.architecture if self.weights == "default" else f"{self.architecture}:{self.weights}"

    def build(self, *, shapes_only: bool = False) -> ActionModel:
        options: dict[str, Any] = {"size": self.size} if self.size else {}
        if options.keys() - catalogue.default_options(self.architecture).keys():
            raise ZooError(f"The teacher {self} has a fixed size. Leave out teacher_size.")
        with pretrained.skipping() if shapes_only else contextlib.nullcontext():
            model = build(self.architecture, None, self.weights, **options)
        if model.card.task == "timed":
            raise ZooError(f"The teacher {self} is a timed model. Name one that labels clips.")
        if model.card.flow:
            raise ZooError(
                f"The teacher {self} takes optical flow, but its student sees RGB. Use RGB weights."
            )
        return model
