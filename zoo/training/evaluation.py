"""A model's scores on stored clips."""

from collections.abc import Container
from typing import Any

import numpy as np

from zoo.exporters.graph import GraphRunner, batch_size, freeze_model
from zoo.features.extraction import CentreFeatures, FeaturesOf, read_taps
from zoo.inference.engine import Arrays, probabilities
from zoo.inference.predictor import Predictor
from zoo.models.action_model import ActionModel, in_order
from zoo.progress import bar, log
from zoo.records import pipeline
from zoo.records.manifest import Records, StoredClip
from zoo.records.recordings import by_recording
from zoo.training.scores import full_scores, held_out_scores
from zoo.training.timed_evaluation import timed_scores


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
    labels = model.card.label_numbers([label for clip in clips for label in clip.labels])
    splits = {clip.split for clip in clips}
    whole = len(clips) == sum(records.splits[split] for split in splits)
    name = splits.pop() if whole and len(splits) == 1 else "all" if clips == records.index else "unseen"
    if records.timed:
        return {"split": name, **timed_scores(model, clips, features)}
    outputs = clip_outputs(model, clips, features)
    scores = {"split": name, **full_scores(outputs["logits"], labels, model.card.classes)}
    if "first_stage" in outputs:
        scores["top1_first_stage"] = held_out_scores(outputs["first_stage"], labels)["top1"]
    return scores | _fused_scores(clips, outputs["logits"], labels)


def warn_if_seen(clips: list[StoredClip], learnt_from: Container[str]) -> bool:
    if seen := sum(clip.source in learnt_from for clip in clips):
        log.warning(f"The model was trained or tuned on {seen} of these {len(clips)} videos.")
    return bool(seen)


def clip_outputs(
    model: ActionModel | Predictor, clips: list[StoredClip], features: FeaturesOf | None = None
) -> Arrays:
    """The logits and the extras of each clip."""
    if isinstance(model, ActionModel) and (taps := model.frozen_taps()):
        cached = {tap: features(tap) if features else CentreFeatures(model, tap) for tap in taps}
        for each in cached.values():
            each.compute(clips)
        head = model.after(taps, named=True)
        outputs = [head(in_order(batch), training=False) for batch in read_taps(cached, clips)]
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


def _fused_scores(clips: list[StoredClip], logits: np.ndarray, labels: list[int]) -> dict[str, Any]:
    """The top-1 of whole recordings, by the mean of their views' probabilities."""
    numbers = {id(clip): number for number, clip in enumerate(clips)}
    recordings = [[numbers[id(clip)] for clip in views] for views in by_recording(clips)]
    if len(recordings) == len(clips):
        return {}
    correct = [probabilities(logits[views]).mean(0).argmax() == labels[views[0]] for views in recordings]
    return {"recordings": len(recordings), "top1_views": float(np.mean(correct))}
