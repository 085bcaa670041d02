"""Which models one `zoo.train` tries, and which of them it keeps."""

from collections.abc import Sequence
from typing import Any

from zoo import registry, storage
from zoo.models import defaults
from zoo.models.defaults import Candidate
from zoo.progress import log
from zoo.training.runner import Run


def candidates(
    model: str | None, timed: bool, weights: storage.PathLike | None, options: dict[str, Any], plain: bool
) -> list[Candidate]:
    """`plain` says that nothing but the data was given, which leaves the choice of features open."""
    if model is None and weights not in ("default", None) and registry.exists(weights):
        model = registry.find(weights).card.architecture
    if model is None and timed:
        model = defaults.TIMED
    if model is None and plain and weights == "default" and not options:
        return list(defaults.CLIPS)
    return [Candidate(model or defaults.model_for(options, other_weights=weights != "default"), {})]


def worth_trying(candidate: Candidate, runs: Sequence[Run]) -> bool:
    """With nothing held out, there is no way to choose, so only the first is."""
    if not runs or not runs[0].validation_scores():
        return not runs
    chance = 1 / len(runs[0].model.card.classes)
    best = max(run.validation_scores()["mean_class_accuracy"] for run in runs)
    return (best - chance) / (1 - chance) < candidate.below


def choose(runs: Sequence[Run], tried: Sequence[Candidate]) -> tuple[Run, list[dict[str, Any]]]:
    """The best on held-out clips, of which the first wins a near tie, and an account of the choice."""
    if len(runs) == 1:
        return runs[0], []
    best = runs[0]
    for run in runs[1:]:
        best = run if _beats(run, best) else best
    shown = {key for candidate in tried for key in candidate.options}
    account = []
    for run, candidate in zip(runs, tried, strict=True):
        options = run.model.card.options
        keys = candidate.options or (shown if candidate.model == tried[-1].model else ())
        name = " ".join([candidate.model, *(f"{key}={options[key]}" for key in keys)])
        account.append({"model": name, "top1": run.validation_scores()["top1"], "chosen": run is best})
        log.info(f"{name}: top-1 {account[-1]['top1']:.1%} on held-out clips{' (chosen)' * (run is best)}")
    return best, account


def _beats(run: Run, other: Run) -> bool:
    """By accuracy it takes two more right answers, since one may be luck."""
    ours, theirs = run.validation_scores(), other.validation_scores()
    if getattr(run.stages[-1], "by_loss", False):
        return ours["loss"] < theirs["loss"]
    return (ours["top1"] - theirs["top1"]) * ours.get("videos", len(run.validation)) > 1.5
