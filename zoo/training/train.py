"""`zoo.train`: from data to a registered version."""

import contextlib
import re
from pathlib import Path
from typing import Any

import keras

from zoo import storage
from zoo.errors import ZooError, some
from zoo.exporters.version import check_name, register, say_if_not_in_use
from zoo.models import catalogue
from zoo.models.defaults import Candidate
from zoo.objectives.building import build
from zoo.objectives.soft_transfer import TaughtModel
from zoo.progress import log
from zoo.records.conversion import Conversion
from zoo.records.sources import SOURCE_OPTIONS, as_records, records_or_conversion
from zoo.records.unlabelled import unlabelled_clips
from zoo.training import choosing, evaluation, reporting
from zoo.training.job import Trained
from zoo.training.lessons import teacher_features
from zoo.training.matching import check_data, match_records, require_classes, require_teacher
from zoo.training.runner import Run, check_seed
from zoo.training.settings import SETTINGS, plan_stages, take, taught_stages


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
        **options: those of `zoo.convert` and `zoo.build`, and the recipe's settings, such as `epochs`.
    """
    name = _default_name(data) if name is None else name
    check_name(name)
    if model is not None:
        catalogue.default_options(model)
    check_seed(seed)
    if report is not None:
        reporting.check_path(report)
    storing = take(options, SOURCE_OPTIONS)
    source = records_or_conversion(data, **storing)
    require_classes(source, data)
    settings = take(options, SETTINGS)
    plain = not (teacher or unlabelled or finetune or settings.keys() - {"epochs"})
    given = options | ({"teacher": teacher} if teacher else {})
    waiting = choosing.candidates(model, source.timed, weights, given, plain)

    def prepare(candidate: Candidate) -> Run:
        chosen = options | candidate.options
        if source.features and "features" in catalogue.default_options(candidate.model):
            chosen = {"features": source.features, **chosen}
        # The model comes before the conversion, so that a wrong option or absent weights fail at once.
        keras.utils.set_random_seed(seed)
        network = build(
            candidate.model, source.classes, weights, teacher=teacher, precision=precision, **chosen
        )
        stored = source
        if isinstance(stored, Conversion) and "flow" not in storing:
            stored = stored.with_flow(network.card.flow)
        check_data(network.card, stored)
        stages, features = plan_stages(network.blueprint.recipe, finetune, settings), None
        if not any(getattr(stage, "objective", None) == "views" for stage in stages):
            require_teacher(network, unlabelled)
        if isinstance(network, TaughtModel):
            stages, features = taught_stages(stages, network.lesson.teaching), teacher_features(network)
        records = runs[0].records if runs and runs[0].records.flow == stored.flow else as_records(stored)
        match_records(network, records)
        extra = unlabelled_clips(unlabelled, records) if unlabelled else []
        return Run(
            network, records, stages, name=name, seed=seed, refit=refit, teacher=features, unlabelled=extra
        )

    runs: list[Run] = []
    tried: list[Candidate] = []
    # Every checkpoint stays until one model is registered, so that a cut run resumes each.
    with contextlib.ExitStack() as checkpoints:
        for candidate in waiting:
            if not choosing.worth_trying(candidate, runs):
                continue
            try:
                run = prepare(candidate)
                if not runs:
                    _warn_of_untaught(run)
                    alternatives = run.model.blueprint.recipe.alternatives
                    waiting += [Candidate(candidate.model, changes) for changes in alternatives]
                checkpoints.enter_context(run.finished())
            except ZooError as error:
                if not runs:
                    raise
                log.warning(f"Going on without trying {candidate.model} with {candidate.options}. {error}")
            else:
                runs.append(run)
                tried.append(candidate)
        best, choice = choosing.choose(runs, tried)
        return _register(best, name, {"data": str(storage.locate(data)), "choice": choice}, report)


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
    name = Path(path.name).stem if path.is_file() else path.name
    return re.sub(r"[^\w-]+", "-", name)[:64].strip("-") or "model"
