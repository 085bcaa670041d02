"""A user's changes to a recipe."""

import dataclasses
from typing import Any

from zoo.errors import ZooError
from zoo.models.recipe import Probe, Recipe, Stage, Teaching
from zoo.video.views import Augment

_AUGMENT = {field.name for field in dataclasses.fields(Augment)}
_STAGE = {field.name for field in dataclasses.fields(Stage)} - {
    "name",
    "unfreeze",
    "cached_tap",
    "losses",
    "augment",
}
SETTINGS = _AUGMENT | _STAGE


def plan_stages(recipe: Recipe, finetune: bool, settings: dict[str, Any]) -> list[Probe | Stage]:
    """The stages to run. Settings apply to the last, which is the main one."""
    *earlier, last = recipe.finetune if finetune and recipe.finetune else recipe.stages
    if finetune and not recipe.finetune:
        if isinstance(last, Probe) or last.cached_tap:
            earlier, last = [*earlier, last], Stage("finetune", learning_rate=1e-4)
        last = dataclasses.replace(last, unfreeze=True)
    usable = {"epochs"} if isinstance(last, Probe) else _STAGE if last.cached_tap else SETTINGS
    for name in sorted(settings.keys() - usable):
        raise ZooError(
            f"{name} has no effect when only the head trains, on cached features. "
            "Leave it out, or add --finetune."
        )
    changes = {name: value for name, value in settings.items() if name in _STAGE}
    if isinstance(last, Stage):
        augment = {name: value for name, value in settings.items() if name in _AUGMENT}
        changes["augment"] = dataclasses.replace(last.augment, **augment)
    return [*earlier, dataclasses.replace(last, **changes)]


def taught_stages(stages: list[Probe | Stage], teaching: Teaching) -> list[Probe | Stage]:
    """The stages under a teacher. Progressive teaching gives each early stage a quarter of the epochs."""
    *earlier, last = stages
    if isinstance(last, Probe) or last.cached_tap:
        raise ZooError("A teacher cannot teach a frozen network. Add --finetune, or leave out --weights.")
    if not teaching.progressive:
        return stages
    early = [loss for loss in ("cosine", "mmd") if getattr(teaching, loss)]
    if last.epochs <= len(early):
        raise ZooError(f"Progressive teaching has {len(early) + 1} stages, so it needs as many --epochs.")
    share = max(last.epochs // 4, 1)
    for number, loss in enumerate(early, start=1):
        earlier.append(dataclasses.replace(last, name=loss, losses=tuple(early[:number]), epochs=share))
    return [*earlier, dataclasses.replace(last, epochs=last.epochs - share * len(early))]
