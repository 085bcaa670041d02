"""The public functions that join conversion, training and the registry."""

import contextlib
import os
import re
from collections.abc import Container
from typing import Any

import keras
import tensorflow as tf

from zoo import registry, storage
from zoo.errors import ZooError, some
from zoo.exporters.version import check_name, register
from zoo.inference.loading import load
from zoo.inference.predictor import Predictor
from zoo.models import catalogue
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Probe, Stage
from zoo.objectives.building import build
from zoo.objectives.soft_transfer import TaughtModel
from zoo.progress import log
from zoo.records.conversion import Conversion
from zoo.records.manifest import Records, StoredClip
from zoo.records.recorder import CLIP_SECONDS, Sources, is_live, record_beside
from zoo.records.sources import SOURCE_OPTIONS, plan_conversion, records_or_conversion
from zoo.records.unlabelled import unlabelled_clips
from zoo.training import evaluation
from zoo.training.fitting import for_fit
from zoo.training.job import Trained
from zoo.training.lessons import teacher_features
from zoo.training.matching import check_data, match_records
from zoo.training.runner import Run, best_run, check_seed
from zoo.training.settings import SETTINGS, plan_stages, take, taught_stages
from zoo.video.views import Augment

Data = Records | storage.PathLike


def convert(source: storage.PathLike | Sources, out: storage.PathLike, **options: Any) -> Records:
    """Write videos as records, or reuse those in `out` if nothing has changed.

    >>> records = zoo.convert("gym_videos", "tfrecords/gym")

    Args:
        source: a folder of videos, a table of them, or a list of cameras to record unlabelled clips from.
        out: a new or empty folder, or earlier records.
        **options: `annotations`, `format`, `fold`, `protocol`, `hold_out`, `split_seed`, `short_side`,
            `max_rate`, `quality`, `flow` and `person`. For cameras, `duration` and `clip_seconds`.
    """
    recording = take(options, {"duration", "clip_seconds"})
    if is_live(source):
        seconds = recording.get("duration"), recording.get("clip_seconds", CLIP_SECONDS)
        source = record_beside(source, out, *seconds, **options)
    elif recording:
        raise ZooError(f"{min(recording)} applies only to cameras. Leave it out.")
    if not isinstance(source, str | os.PathLike):
        raise ZooError("Give one folder or table of videos. Only cameras can be several.")
    conversion = plan_conversion(source, out, **options)
    if conversion.labelled:
        _require_classes(conversion, source)
    return conversion.run()


def dataset(
    records: Data,
    split: str,
    model: ActionModel,
    *,
    batch_size: int = 8,
    augment: Augment | None = None,
    unlabelled: Data | None = None,
    seed: int = 0,
) -> tf.data.Dataset:
    """Batches of (frames, label) for `model.fit`, with labels matched to the model's classes by name.

    The training split is shuffled and augmented anew each epoch. The others give centre views in order.
    For a taught model, training targets are a dict of the label and the teacher's features, which are
    cached first, and `unlabelled` adds a folder or records of videos to learn those from. A timed model
    gets (cached features, multi-hot targets, weights): windows in training, and else whole videos.

    >>> model.fit(zoo.dataset(records, "train", model), validation_data=zoo.dataset(records, "val", model))
    """
    records = records if isinstance(records, Records) else Records(records)
    _require_labels(records, records)
    clips = records.require(split)
    if _built(model).learnt_from and not any(clip.split == "train" for clip in clips):
        check_data(model.card, records, same_flow=True)  # the card says how its training data was stored
    else:
        match_records(model, records)
    _require_teacher(model, unlabelled)
    if unlabelled and not any(clip.split == "train" for clip in clips):
        raise ZooError(f"Unlabelled videos join the training split, not {split!r}. Leave them out here.")
    extra = unlabelled_clips(unlabelled, records) if unlabelled else []
    return for_fit(model, clips, extra, batch_size, augment, seed)


def train(
    data: Data,
    model: str | None = None,
    name: str | None = None,
    *,
    weights: storage.PathLike | None = "default",
    teacher: storage.PathLike | None = None,
    unlabelled: Data | None = None,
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
    _require_classes(source, data)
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
        _require_teacher(network, unlabelled)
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
        run = best_run(runs, alternatives)
        network = run.model
        scored = records.clips(evaluation.held_out_split(records))
        metrics = evaluation.evaluate(network, records, scored, run.features)
        metrics |= {"epochs": run.epochs(), **run.findings()}
        fitted = {clip.source for clip in run.train + (run.validation if refit else [])}
        fitted.update(network.learnt_from or ())
        metrics["held_out"] = not _warn_if_seen(scored, fitted)
        network.note_learning(clip.source for clip in run.train + run.validation + extra)
        training = {"data": str(storage.local_path(data)), **run.describe()}
        training["tuned_on"] = sorted({clip.source for clip in run.validation} - fitted)
        version = register(network, name, {**metrics, "training": training})
    log.info(f"Registered {version}. TensorBoard logs are in {run.logs}.")
    _say_if_not_in_use(version)
    return Trained(version, network, metrics)


def evaluate(
    model: ActionModel | Predictor | storage.PathLike,
    data: Data,
    split: str | None = None,
    *,
    precision: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score a Keras model, a predictor or a registered model's name on records or labelled videos.

    By default it scores the test split, else validation. Of videos that come with no split, it scores
    all that the model has not learnt from.

    >>> zoo.evaluate("gym", records)["top1"]
    """
    if not isinstance(model, keras.Model | Predictor):
        model = load(model, precision or "auto")
    elif precision:
        raise ZooError("This model has its precision already. Give it to zoo.build or zoo.load.")
    if isinstance(model, Predictor):
        learnt_from = model.version.learnt_from if model.version else None
    else:
        learnt_from = _built(model).learnt_from
    source = records_or_conversion(data, model.card, **options)
    _require_labels(source, data)
    check_data(model.card, source, same_flow=True)
    records = source.run() if isinstance(source, Conversion) else source
    clips = records.require(split or evaluation.held_out_split(records))
    if not split and isinstance(source, Conversion) and not any(clip.split for clip in source.listing.clips):
        if learnt_from is not None:
            clips = evaluation.unseen_clips(records, learnt_from) or clips
        elif clips != records.index:
            log.info(f"Scoring {len(clips)} of {len(records.index)} videos. For them all, pass --split all.")
    _warn_if_seen(clips, learnt_from or ())
    return evaluation.evaluate(model, records, clips)


def save(model: ActionModel, name: str, metrics: dict[str, Any] | None = None) -> registry.Version:
    """Register a model, trained or not, as the next version of `name`.

    >>> zoo.save(model, "gym", zoo.evaluate(model, records))
    """
    version = register(_built(model), name, metrics or {})
    _say_if_not_in_use(version)
    return version


def _say_if_not_in_use(version: registry.Version) -> None:
    if (in_use := registry.find(version.name)) != version:
        log.info(f"{version.name} still means {in_use}. To use the new one: zoo registry promote {version}")


def _built(model: Any) -> ActionModel:
    if not isinstance(model, ActionModel) or not hasattr(model, "card"):
        raise ZooError(
            f"{model!r} has no card. Make it with zoo.build, after adding your own with @zoo.architecture."
        )
    return model


def _require_teacher(model: ActionModel, unlabelled: Data | None) -> None:
    if unlabelled and not isinstance(model, TaughtModel):
        raise ZooError(
            "Only a teacher, or marnet's first stage in zoo.train, learns from unlabelled videos. "
            "Name a --teacher, or leave them out."
        )


def _warn_if_seen(clips: list[StoredClip], learnt_from: Container[str]) -> bool:
    if seen := sum(clip.source in learnt_from for clip in clips):
        log.warning(f"The model was trained or tuned on {seen} of these {len(clips)} videos.")
    return bool(seen)


def _require_labels(source: Records | Conversion, path: Data) -> None:
    if not source.labelled:
        raise ZooError(
            f"{storage.local_path(path)} has no labels. Give it as --unlabelled beside labelled data, "
            "or adapt a registered model to it with --from."
        )


def _require_classes(source: Records | Conversion, path: Data) -> None:
    _require_labels(source, path)
    if source.timed and len(source.classes) < 2:
        raise ZooError(f"No span in {storage.local_path(path)} has a label. Label at least one action.")
    if len(source.classes) < 2:
        raise ZooError(
            f"{storage.local_path(path)} has only one class, {source.classes[0]!r}. "
            "A classifier needs at least two: add videos of another class."
        )


def _default_name(data: Data) -> str:
    path = storage.local_path(data)
    return re.sub(r"[^\w-]+", "-", path.stem if path.is_file() else path.name)[:64].strip("-") or "model"
