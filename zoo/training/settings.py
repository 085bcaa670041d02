"""A user's changes to a recipe."""

import dataclasses
from typing import Any

from zoo.errors import ZooError
from zoo.models.recipe import Probe, Recipe, Stage, Teaching
from zoo.video.views import Augment

_AUGMENT = {field.name for field in dataclasses.fields(Augment)}
_STAGE = {
    *("epochs", "patience", "batch_size", "optimizer", "learning_rate", "weight_decay", "clip_norm"),
    *("schedule", "decay_every", "decay"),
}
SETTINGS = _AUGMENT | _STAGE


def plan_stages(recipe: Recipe, finetune: bool, settings: dict[str, Any]) -> list[Probe | Stage]:
    """The stages to run. Settings apply to the last, and to any other that is marked as main."""
    *earlier, last = recipe.finetune if finetune and recipe.finetune else recipe.stages
    timed = isinstance(last, Stage) and last.objective == "chunks"
    if finetune and timed:
        raise ZooError(
            "A timed model trains on cached features, so its extractors stay frozen. Drop --finetune."
        )
    if finetune and not recipe.finetune:
        if isinstance(last, Probe) or last.cached_taps:
            earlier, last = [*earlier, last], Stage("finetune", learning_rate=1e-4)
        last = dataclasses.replace(last, unfreeze=True)
    usable = {"epochs"} if isinstance(last, Probe) else _STAGE if last.cached_taps else SETTINGS
    if any(isinstance(each, Stage) and each.main and not each.cached_taps for each in earlier):
        usable = SETTINGS
    for name in sorted(settings.keys() - usable):
        raise ZooError(
            f"{name} has no effect when only the head trains, on cached features. "
            f"Leave it out{'' if timed else ', or add --finetune'}."
        )
    earlier = [_changed(each, settings) if getattr(each, "main", False) else each for each in earlier]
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
    if last.part is not None:
        raise ZooError("This architecture's last stage trains on cached values, so it cannot have a teacher.")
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


def take(options: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """Remove these options, and return those that have a value."""
    return {name: value for name in names & options.keys() if (value := options.pop(name)) is not None}
