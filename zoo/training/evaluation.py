"""A model's scores on stored clips."""

import dataclasses
from collections.abc import Container
from typing import Any

import numpy as np

from zoo.errors import some
from zoo.exporters.graph import freeze_model
from zoo.exporters.running import GraphRunner, batch_size
from zoo.features.extraction import CentreFeatures, FeaturesOf, mean_of_steps, read_taps
from zoo.inference.engine import Arrays
from zoo.inference.predictor import Predictor
from zoo.models.action_model import ActionModel, in_order
from zoo.progress import bar, log
from zoo.records import pipeline
from zoo.records.manifest import Records, StoredClip
from zoo.records.near_duplicates import near_duplicates
from zoo.records.recordings import by_recording
from zoo.report.examination import ClipDetails, Examination
from zoo.training.intervals import Groups, interval
from zoo.training.scores import confidence_scores, full_scores
from zoo.training.timed_evaluation import examine_timed

# Marks a frozen tap's pooled values among a clip's outputs.
_TAP = "tap "


def held_out_split(records: Records) -> str:
    return next((split for split in ("test", "validation") if split in records.splits), "train")


def unseen_clips(records: Records, learnt_from: frozenset[str]) -> list[StoredClip]:
    return [clip for clip in records.index if clip.source not in learnt_from]


def evaluate(
    model: ActionModel | Predictor,
    records: Records,
    clips: list[StoredClip],
    features: FeaturesOf | None = None,
) -> dict[str, Any]:
    """The metrics alone, with no search for near-duplicates."""
    return _score(model, records, clips, features).metrics


def examine(
    model: ActionModel | Predictor,
    records: Records,
    clips: list[StoredClip],
    features: FeaturesOf | None = None,
    learnt_from: Container[str] | None = None,
) -> Examination:
    """Score the clips, and warn of those that nearly repeat one that was learnt from.

    `learnt_from` holds source hashes: by default, those of the records' training and validation clips.
    """
    examination = _score(model, records, clips, features)
    pairs = _learnt_twins(records, clips, learnt_from)
    if pairs:
        log.warning(
            f"{len({scored for scored, _ in pairs})} of these {len(clips)} videos nearly repeat one that the "
            f"model learnt from, so the score may be too high: "
            f"{some((f'{scored.name} ({learnt.name})' for scored, learnt in pairs), 3)}. "
            "Remove the copies, or put them in one split."
        )
    names = [[scored.name, learnt.name] for scored, learnt in pairs]
    metrics = {**examination.metrics, "near_duplicates": names}
    return dataclasses.replace(examination, metrics=metrics, near_duplicates=pairs)


def warn_if_seen(clips: list[StoredClip], learnt_from: Container[str]) -> bool:
    if seen := sum(clip.source in learnt_from for clip in clips):
        log.warning(f"The model was trained or tuned on {seen} of these {len(clips)} videos.")
    return bool(seen)


def clip_outputs(
    model: ActionModel | Predictor, clips: list[StoredClip], features: FeaturesOf | None = None
) -> Arrays:
    """The logits and the extras of each clip, and the mean of each frozen tap that they came from."""
    if isinstance(model, ActionModel) and (taps := model.frozen_taps()):
        cached = {tap: features(tap) if features else CentreFeatures(model, tap) for tap in taps}
        for each in cached.values():
            each.compute(clips)
        head = model.after(taps, named=True)
        outputs = [
            {**head(in_order(batch), training=False), **_pooled(batch)} for batch in read_taps(cached, clips)
        ]
    else:
        engine = (
            model.engine
            if isinstance(model, Predictor)
            else GraphRunner(freeze_model(model), model.precision)
        )
        looks, outputs = pipeline.centre_looks(clips, model.card.spec), []
        with bar(None, "Evaluating", total=len(clips), unit="video") as progress:
            for batch in pipeline.batches(looks, model.card.inputs, batch_size()):
                outputs.append(engine(batch))
                progress.update(len(outputs[-1]["logits"]))
    return {name: np.concatenate([batch[name] for batch in outputs]) for name in outputs[0]}


def _pooled(taps: Arrays) -> Arrays:
    return {_TAP + tap: mean_of_steps(values).astype(np.float16) for tap, values in taps.items()}


def _score(
    model: ActionModel | Predictor, records: Records, clips: list[StoredClip], features: FeaturesOf | None
) -> Examination:
    card = model.card
    labels = np.array(card.label_numbers([label for clip in clips for label in clip.labels]))
    splits = {clip.split for clip in clips}
    whole = len(clips) == sum(records.splits[split] for split in splits)
    name = splits.pop() if whole and len(splits) == 1 else "all" if clips == records.index else "unseen"
    if records.timed:
        scores, chunks = examine_timed(model, clips, features)
        return Examination(card, clips, {"split": name, **scores}, chunks)
    outputs = clip_outputs(model, clips, features)
    logits, groups = outputs["logits"], [clip.group or clip.recording for clip in clips]
    taps = {key.removeprefix(_TAP): values for key, values in outputs.items() if key.startswith(_TAP)}
    details = ClipDetails(
        labels,
        card.probabilities(logits),
        np.hstack(list(taps.values())) if taps else logits,
        tuple(taps),
        outputs.get("attention"),
    )
    scores = full_scores(logits, labels.tolist(), card.classes, groups)
    scores |= confidence_scores(details.probabilities, labels.tolist(), card, groups)
    if "first_stage" in outputs:
        scores |= _accuracy("top1_first_stage", outputs["first_stage"].argmax(1) == labels, groups)
    return Examination(
        card, clips, {"split": name, **scores, **_fused_scores(clips, details, groups)}, details
    )


def _accuracy(name: str, correct: np.ndarray, groups: Groups) -> dict[str, Any]:
    return {name: float(correct.mean()), f"{name}_interval": interval(correct, groups)}


def _fused_scores(clips: list[StoredClip], details: ClipDetails, groups: list[str | None]) -> dict[str, Any]:
    """The top-1 of whole recordings, by the mean of their views' probabilities."""
    numbers = {id(clip): number for number, clip in enumerate(clips)}
    recordings = [[numbers[id(clip)] for clip in views] for views in by_recording(clips)]
    if len(recordings) == len(clips):
        return {}
    firsts = [views[0] for views in recordings]
    said = np.array([details.probabilities[views].mean(0).argmax() for views in recordings])
    fused = _accuracy("top1_views", said == details.labels[firsts], [groups[n] for n in firsts])
    return {"recordings": len(recordings), **fused}


def _learnt_twins(
    records: Records, clips: list[StoredClip], learnt_from: Container[str] | None
) -> list[tuple[StoredClip, StoredClip]]:
    scored = set(clips)
    learnt = {
        clip
        for clip in records.index
        if clip not in scored
        and (clip.split != "test" if learnt_from is None else clip.source in learnt_from)
    }
    if not learnt:
        return []
    return [
        (one, other)
        for pair in near_duplicates(records)
        for one, other in ((pair.first, pair.second), (pair.second, pair.first))
        if one in scored and other in learnt
    ]
