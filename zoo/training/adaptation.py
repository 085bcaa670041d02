"""The edge loop: adapt a registered model to new recordings, and promote it only if it is no worse."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo import registry, storage
from zoo.errors import ZooError
from zoo.exporters.version import register
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Recipe, Stage
from zoo.objectives.building import build
from zoo.progress import log
from zoo.records.manifest import Records, StoredClip
from zoo.records.recordings import by_recording, recordings_apart
from zoo.records.sources import as_records, person_options, records_or_conversion, stored_as
from zoo.records.tfds_source import as_place
from zoo.records.unlabelled import unlabelled_records
from zoo.training import evaluation, reporting
from zoo.training.cluster import choose_strategy
from zoo.training.job import Trained
from zoo.training.matching import check_data
from zoo.training.runner import Run, check_seed
from zoo.training.settings import SETTINGS, plan_stages, take
from zoo.training.team import Team

# Squaring the views' mean probabilities sharpens them, so that there is something to learn from one view too.
_SHARPNESS = 2


def adapt(
    model: str,
    data: storage.PathLike,
    validation: storage.PathLike,
    *,
    finetune: bool = False,
    seed: int = 0,
    precision: str = "auto",
    report: storage.PathLike | None = None,
    strategy: tf.distribute.Strategy | None = None,
    **options: Any,
) -> Trained:
    """Adapt a registered clip model to unlabelled recordings, as its next version.

    The version in use is pinned first. The new one takes its place only if its top-1 on `validation` is
    no worse. `metrics` has both scores, and whether it was `promoted`.

    >>> zoo.adapt("office", "tfrecords/monday", validation="checked_clips").metrics["promoted"]

    Args:
        model: `office` or `office:3`, whose weights it starts from.
        data: records, a table of views, or a folder of videos. Any labels in it are not used.
        validation: labelled records or videos. Those that the model was trained on are left out.
        strategy: as in `zoo.train`. Every worker's registry must have `model`.
        **options: the recipe's settings, and how to read `validation`, such as `annotations`.
    """
    team = Team(choose_strategy(strategy))
    with team.watching():
        with team.together():
            check_seed(seed)
            validation = as_place(validation)
            if report is not None and team.is_chief:
                reporting.check_path(report)
            start = _adaptable(model)
            in_use = registry.find(start.name)
            settings = take(options, SETTINGS)
            keras.utils.set_random_seed(seed)
            network = build(start.card.architecture, weights=start, precision=precision)
            stages = plan_stages(_recipe(network), finetune, settings)
            checked, judged = _validation_clips(validation, (start, in_use), options)
            crop = person_options(options["person"]) if options.get("person") else {}
            records = unlabelled_records(data, stored_as(start.card) | crop)
            check_data(start.card, records, same_flow=True)
            clips = _not_in(records.index, judged + checked.clips("test"))
        before = team.from_chief(lambda: _score_and_pin(in_use, start, network, checked, judged))
        team.require_same(data=[clip.source for clip in clips])
        said = team.from_chief(lambda: list(map(_guesses(network, clips).get, clips)))
        guesses = dict(zip(clips, map(np.asarray, said), strict=True))
        run = Run(
            network, records, stages, name=start.name, seed=seed, refit=False, team=team, guesses=guesses
        )
        judgement = _Judgement(start, in_use, before, checked, judged)
        with run.finished():
            return Trained.by_chief(team, network, lambda: _register(run, judgement, data, report))


@dataclasses.dataclass(frozen=True)
class _Judgement:
    """What the new version is compared with, and on which clips."""

    start: registry.Version
    in_use: registry.Version
    in_use_top1: float
    records: Records
    clips: list[StoredClip]


def _adaptable(model: str) -> registry.Version:
    start = registry.find(model)
    if start.number is None:
        raise ZooError(f"{model} is a path. Name a registered model, so that it can get a new version.")
    if start.card.task != "clip":
        raise ZooError(f"{start} is a timed model. Label the new footage, and train with --weights {start}.")
    return start


def _score_and_pin(
    in_use: registry.Version,
    start: registry.Version,
    network: ActionModel,
    records: Records,
    clips: list[StoredClip],
) -> float:
    if in_use != start:
        network = build(in_use.card.architecture, weights=in_use, precision=network.precision)
    top1 = evaluation.evaluate(network, records, clips)["top1"]
    # Otherwise the newest version would be the one in use, before anyone had compared them.
    registry.promote(str(in_use))
    return top1


def _register(
    run: Run, judgement: _Judgement, data: storage.PathLike, report: storage.PathLike | None
) -> Trained:
    network, start, in_use, before = run.model, judgement.start, judgement.in_use, judgement.in_use_top1
    examination = evaluation.examine(network, judgement.records, judgement.clips, run.features)
    metrics = examination.metrics
    metrics |= {"epochs": run.epochs(), **run.findings(), "in_use": str(in_use), "in_use_top1": before}
    sources = {clip.source for clip in run.unlabelled}
    network.note_learning(sources)
    training = {"data": str(storage.locate(data)), "from": str(start), **run.describe()}
    training["tuned_on"] = sorted(_tuned_on(start) - sources)
    version = register(network, start.name, {**metrics, "training": training})
    # Someone may have promoted another version meanwhile, which this one was not compared with.
    promoted = metrics["top1"] >= before and registry.promoted(start.name) == in_use.number
    promoted &= not metrics.get("collapsed")
    if promoted:
        registry.promote(str(version))
    written = reporting.report_or_warn(report, str(version), examination, judgement.records, training)
    return Trained(version, network, {**metrics, "promoted": promoted, **written})


def _recipe(model: ActionModel) -> Recipe:
    losses = ("guesses", "views") if model.blueprint.recipe.contrast else ("guesses",)
    stage = Stage("adapt", "views", losses=losses, epochs=10, batch_size=8, weight_decay=0, clip_norm=1)
    return Recipe(
        (dataclasses.replace(stage, cached_taps=model.frozen_taps(), learning_rate=2e-4),),
        finetune=(dataclasses.replace(stage, unfreeze=True, learning_rate=3e-5),),
    )


def _validation_clips(
    data: storage.PathLike, versions: Sequence[registry.Version], options: dict[str, Any]
) -> tuple[Records, list[StoredClip]]:
    """The clips that neither version was fitted to. Their own data's test split stays for testing."""
    source = records_or_conversion(data, versions[0].card, **options)
    for version in versions:
        check_data(version.card, source, same_flow=True)
    if not source.labelled:
        raise ZooError(f"The validation data {storage.locate(data)} has no labels. Give labelled videos.")
    records = as_records(source)
    fitted = {each for version in versions for each in (version.learnt_from or set()) - _tuned_on(version)}
    own = not _tuned_on(versions[0]).isdisjoint(clip.source for clip in records.clips("validation"))
    clips = [
        clip for clip in records.index if clip.source not in fitted and not (own and clip.split == "test")
    ]
    if not clips:
        raise ZooError(
            f"{versions[0].name} was trained on all of the validation data {storage.locate(data)}, so "
            "that cannot judge it. Give labelled videos that it has not learnt from."
        )
    if len(clips) < len(records.index):
        log.info(f"Judging on the {len(clips)} of {len(records.index)} validation videos that are held out.")
    return records, clips


def _tuned_on(version: registry.Version) -> frozenset[str]:
    return frozenset(version.metrics.get("training", {}).get("tuned_on", ()))


def _not_in(clips: Sequence[StoredClip], held_out: Sequence[StoredClip]) -> list[StoredClip]:
    """Without the recordings of which any view is in the validation data."""
    apart = recordings_apart(clips, held_out)
    kept = [clip for views in apart for clip in views]
    if len(apart) < 2:
        raise ZooError(
            "Adapting needs at least two recordings that are not in the validation data. Record more."
        )
    if len(kept) < len(clips):
        log.warning(
            f"Leaving out {len(clips) - len(kept)} videos whose recordings are in the validation data."
        )
    return kept


def _guesses(model: ActionModel, clips: list[StoredClip]) -> dict[StoredClip, np.ndarray]:
    """For each clip, what all the views of its recording say together."""
    said = dict(
        zip(clips, model.card.probabilities(evaluation.clip_outputs(model, clips)["logits"]), strict=True)
    )
    guesses: dict[StoredClip, np.ndarray] = {}
    for views in by_recording(clips):
        sharp = np.mean([said[clip] for clip in views], 0) ** _SHARPNESS
        guesses |= dict.fromkeys(views, sharp / sharp.sum())
    return guesses
