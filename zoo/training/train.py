"""`zoo.train`: from data to a registered version."""

import contextlib
import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from zoo import storage
from zoo.errors import ZooError, some
from zoo.exporters.version import check_name, register, say_if_not_in_use
from zoo.models import catalogue
from zoo.models.defaults import Candidate
from zoo.progress import log
from zoo.records.sources import SOURCE_OPTIONS, records_or_conversion
from zoo.records.tfds_source import as_place, name_of
from zoo.training import choosing, evaluation, reporting
from zoo.training.assignment import Assignment
from zoo.training.cluster import choose_strategy
from zoo.training.job import Trained
from zoo.training.matching import require_classes
from zoo.training.runner import Run, check_seed
from zoo.training.settings import SETTINGS, take
from zoo.training.team import Team


def train(
    data: storage.PathLike,
    model: str | None = None,
    name: str | None = None,
    *,
    weights: storage.PathLike | None = "default",
    teacher: storage.PathLike | None = None,
    unlabelled: storage.PathLike | None = None,
    finetune: bool = False,
    refit: bool = False,
    seed: int = 0,
    precision: str = "auto",
    report: storage.PathLike | None = None,
    strategy: tf.distribute.Strategy | None = None,
    **options: Any,
) -> Trained:
    """Convert if need be, train, evaluate and register. The same call resumes a run that was cut off.

    >>> zoo.train("gym_videos", name="gym").metrics["top1"]

    Args:
        data: records, or whatever `zoo.convert` takes.
        model: by default `xclip`, unless features of motion do better on held-out clips. Where the
            labels are timed, `2s-lstm`.
        name: the name to register. By default, that of the data.
        teacher: a model to learn from, as in `zoo.build`.
        unlabelled: a folder or records of more videos, for a teacher or a multi-view stage to learn from.
        finetune: train the backbone too.
        refit: after choosing settings, train again on the training and validation clips together.
        report: where to write the HTML report. By default, in `$ZOO_HOME/reports`.
        strategy: by default, that of the cluster in `TF_CONFIG`, or else one over every visible GPU.
        **options: those of `zoo.convert` and `zoo.build`, and the recipe's settings, such as `epochs`.
    """
    team = Team(choose_strategy(strategy))
    # Every checkpoint stays until one model is registered, so that a cut run resumes each.
    with team.watching(), contextlib.ExitStack() as checkpoints:
        with team.together():
            data = as_place(data)
            name = _default_name(data) if name is None else name
            if team.is_chief:
                check_name(name)
            if model is not None:
                catalogue.default_options(model)
            check_seed(seed)
            if report is not None and team.is_chief:
                reporting.check_path(report)
            storing = take(options, SOURCE_OPTIONS)
            source = records_or_conversion(data, **storing)
            require_classes(source, data)
            assignment = Assignment(
                source=source,
                flow_chosen="flow" in storing,
                name=name,
                weights=weights,
                teacher=teacher,
                unlabelled=unlabelled,
                finetune=finetune,
                refit=refit,
                seed=seed,
                precision=precision,
                settings=take(options, SETTINGS),
                options=options,
            )
            candidates = assignment.candidates(model)
        best, choice = choosing.choose(*_train_each(assignment, candidates, team, checkpoints))
        training = {"data": str(storage.locate(data)), "choice": choice}
        return Trained.by_chief(team, best.model, lambda: _register(best, name, training, report))


def _train_each(
    assignment: Assignment, candidates: list[Candidate], team: Team, checkpoints: contextlib.ExitStack
) -> tuple[list[Run], list[Candidate]]:
    """The finished runs, and their candidates. The first must succeed, and brings its alternatives."""
    first, *others = candidates
    with team.together():
        run = assignment.prepare(first, team)
    _warn_of_untaught(run)
    checkpoints.enter_context(run.finished())
    runs, tried = [run], [first]
    others += [Candidate(first.model, changes) for changes in run.model.blueprint.recipe.alternatives]
    for candidate in others:
        if not choosing.worth_trying(candidate, runs):
            continue
        try:
            with team.together():
                run = assignment.prepare(candidate, team)
            checkpoints.enter_context(run.finished())
        except ZooError as error:
            if not team.survives(error):
                raise
            log.warning(f"Going on without trying {candidate.model} with {candidate.options}. {error}")
        else:
            runs.append(run)
            tried.append(candidate)
    return runs, tried


def _register(run: Run, name: str, training: dict[str, Any], report: storage.PathLike | None) -> Trained:
    network, records = run.model, run.records
    scored = records.clips(evaluation.held_out_split(records))
    examination = evaluation.examine(network, records, scored, run.features)
    fitted = {clip.source for clip in run.train + (run.validation if run.passes > 1 else [])}
    fitted.update(network.learnt_from or ())
    metrics = examination.metrics
    metrics |= {
        "epochs": run.epochs(),
        **run.findings(),
        "held_out": not evaluation.warn_if_seen(scored, fitted),
    }
    metrics["architecture"] = network.card.architecture
    network.note_learning(clip.source for clip in (*run.train, *run.validation, *run.unlabelled))
    training |= {**run.describe(), "tuned_on": sorted({clip.source for clip in run.validation} - fitted)}
    version = register(network, name, {**metrics, "training": training})
    log.info(f"Registered {version}. TensorBoard logs are in {run.logs}.")
    say_if_not_in_use(version)
    if metrics["split"] == "validation":
        log.warning(
            "There is no test split. These scores are from videos that chose settings, so they run high."
        )
    metrics |= reporting.report_or_warn(report, str(version), examination, records, training)
    return Trained(version, network, metrics)


def _warn_of_untaught(run: Run) -> None:
    classes = run.records.classes[run.records.timed :]
    if untaught := set(classes).difference(*(clip.labels for clip in run.train)):
        log.warning(
            f"These classes have no training clips, so they cannot be learnt: {some(sorted(untaught))}."
        )


def _default_name(data: storage.PathLike) -> str:
    path = storage.locate(data)
    name = Path(path.name).stem if path.is_file() else name_of(path)
    return re.sub(r"[^\w-]+", "-", name)[:64].strip("-") or "model"
