"""`zoo.train`: from data to a registered version."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import keras

from zoo import storage
from zoo.errors import some
from zoo.exporters.version import check_name, register, say_if_not_in_use
from zoo.models import catalogue
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Probe, Stage
from zoo.objectives.building import build
from zoo.objectives.soft_transfer import TaughtModel
from zoo.progress import log
from zoo.records.conversion import Conversion
from zoo.records.sources import SOURCE_OPTIONS, records_or_conversion
from zoo.records.unlabelled import unlabelled_clips
from zoo.training import evaluation
from zoo.training.job import Trained
from zoo.training.lessons import teacher_features
from zoo.training.matching import check_data, match_records, require_classes, require_teacher
from zoo.training.runner import Run, check_seed
from zoo.training.scores import merit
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
    **options: Any,
) -> Trained:
    """Convert if need be, train, evaluate and register. The same call resumes a run that was cut off.

    >>> zoo.train("gym_videos", model="tsn", name="gym").metrics["top1"]

    Args:
        data: records, or whatever `zoo.convert` takes.
        model: by default `tsn`, or `2s-lstm` where the labels are timed.
        name: the name to register. By default, that of the data.
        teacher: a model to learn from, as in `zoo.build`.
        unlabelled: a folder or records of more videos, for a teacher or a multi-view stage to learn from.
        finetune: train the backbone too.
        refit: after choosing settings, train again on the training and validation clips together.
        **options: those of `zoo.convert` and `zoo.build`, and the recipe's settings, such as `epochs`.
    """
    name = _default_name(data) if name is None else name
    check_name(name)
    if model is not None:
        catalogue.default_options(model)
    check_seed(seed)
    storing = take(options, SOURCE_OPTIONS)
    source = records_or_conversion(data, **storing)
    require_classes(source, data)
    model = model or (catalogue.DEFAULT_TIMED if source.timed else catalogue.DEFAULT)
    if source.features and "features" in catalogue.default_options(model):
        options = {"features": source.features, **options}
    # The model comes before the conversion, so that a wrong option or absent weights fail at once.
    settings = take(options, SETTINGS)

    def candidate(**changes: Any) -> ActionModel:
        keras.utils.set_random_seed(seed)
        return build(
            model, source.classes, weights, teacher=teacher, precision=precision, **options | changes
        )

    def planned(network: ActionModel) -> list[Probe | Stage]:
        stages = plan_stages(network.blueprint.recipe, finetune, settings)
        return taught_stages(stages, network.lesson.teaching) if isinstance(network, TaughtModel) else stages

    network = candidate()
    if isinstance(source, Conversion) and "flow" not in storing:
        source = source.with_flow(network.card.flow)
    check_data(network.card, source)
    if not any(getattr(stage, "objective", None) == "views" for stage in planned(network)):
        require_teacher(network, unlabelled)
    features = teacher_features(network) if isinstance(network, TaughtModel) else None
    records = source.run() if isinstance(source, Conversion) else source
    extra = unlabelled_clips(unlabelled, records) if unlabelled else []
    taught = (clip.labels for clip in records.require("train"))
    if untaught := set(records.classes[records.timed :]).difference(*taught):
        log.warning(
            f"These classes have no training clips, so they cannot be learnt: {some(sorted(untaught))}."
        )
    alternatives = network.blueprint.recipe.alternatives if records.clips("validation") else ()
    with contextlib.ExitStack() as checkpoints:
        runs = []
        for changes in ({}, *alternatives):
            network = candidate(**changes) if changes else network
            match_records(network, records)
            runs.append(
                Run(
                    network,
                    records,
                    planned(network),
                    name=name,
                    seed=seed,
                    refit=refit,
                    teacher=features,
                    unlabelled=extra,
                )
            )
            checkpoints.enter_context(runs[-1].finished())
        run = _best_run(runs, alternatives)
        network = run.model
        scored = records.clips(evaluation.held_out_split(records))
        metrics = evaluation.evaluate(network, records, scored, run.features)
        metrics |= {"epochs": run.epochs(), **run.findings()}
        fitted = {clip.source for clip in run.train + (run.validation if refit else [])}
        fitted.update(network.learnt_from or ())
        metrics["held_out"] = not evaluation.warn_if_seen(scored, fitted)
        network.note_learning(clip.source for clip in run.train + run.validation + extra)
        training = {"data": str(storage.local_path(data)), **run.describe()}
        training["tuned_on"] = sorted({clip.source for clip in run.validation} - fitted)
        version = register(network, name, {**metrics, "training": training})
    log.info(f"Registered {version}. TensorBoard logs are in {run.logs}.")
    say_if_not_in_use(version)
    return Trained(version, network, metrics)


def _best_run(runs: Sequence[Run], alternatives: Sequence[dict[str, Any]]) -> Run:
    """Of a first run and one for each alternative, the best on validation data. The first wins a tie."""
    if not alternatives:
        return runs[0]
    best = max(
        runs, key=lambda run: merit(run.validation_scores(), getattr(run.stages[-1], "by_loss", False))
    )
    for run in runs:
        options = ", ".join(f"{key}={run.model.card.options[key]}" for key in alternatives[0])
        scores = run.validation_scores()
        mark = " (chosen)" * (run is best)
        log.info(f"{options}: validation top-1 {scores['top1']:.1%}, loss {scores['loss']:.3f}{mark}")
    return best


def _default_name(data: storage.PathLike) -> str:
    path = storage.local_path(data)
    return re.sub(r"[^\w-]+", "-", path.stem if path.is_file() else path.name)[:64].strip("-") or "model"
