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
    "cached_taps",
    "logits",
    "losses",
    "augment",
}
SETTINGS = _AUGMENT | _STAGE


def plan_stages(recipe: Recipe, finetune: bool, settings: dict[str, Any]) -> list[Probe | Stage]:
    """The stages to run. Settings apply to the last, which is the main one, or to each stream's."""
    *earlier, last = recipe.finetune if finetune and recipe.finetune else recipe.stages
    if finetune and not recipe.finetune:
        if isinstance(last, Probe) or last.cached_taps:
            earlier, last = [*earlier, last], Stage("finetune", learning_rate=1e-4)
        last = dataclasses.replace(last, unfreeze=True)
    usable = {"epochs"} if isinstance(last, Probe) else _STAGE if last.cached_taps else SETTINGS
    for name in sorted(settings.keys() - usable):
        raise ZooError(
            f"{name} has no effect when only the head trains, on cached features. "
            "Leave it out, or add --finetune."
        )
    earlier = [_changed(each, settings) if getattr(each, "logits", None) else each for each in earlier]
    return [*earlier, _changed(last, settings)]


def _changed(stage: Probe | Stage, settings: dict[str, Any]) -> Probe | Stage:
    changes = {name: value for name, value in settings.items() if name in _STAGE}
    if isinstance(stage, Stage):
        augment = {name: value for name, value in settings.items() if name in _AUGMENT}
        changes["augment"] = dataclasses.replace(stage.augment, **augment)
    return dataclasses.replace(stage, **changes)


def taught_stages(stages: list[Probe | Stage], teaching: Teaching) -> list[Probe | Stage]:
    """The stages under a teacher. Progressive teaching gives each early stage a quarter of the epochs."""
    *earlier, last = stages
    if isinstance(last, Probe) or last.cached_taps:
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
