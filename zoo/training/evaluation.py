"""A model's scores on stored clips."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zoo.exporters.graph import GraphRunner, batch_size, freeze
from zoo.features.extraction import CentreFeatures
from zoo.inference.predictor import Predictor
from zoo.models.action_model import ActionModel
from zoo.progress import bar
from zoo.records import pipeline
from zoo.records.manifest import Records, StoredClip
from zoo.training.scores import full_scores


def held_out_split(records: Records) -> str:
    return next((split for split in ("test", "validation") if split in records.splits), "train")


def unseen_clips(records: Records, learnt_from: frozenset[str]) -> list[StoredClip]:
    return [clip for clip in records.index if clip.source not in learnt_from]


def evaluate(
    model: ActionModel | Predictor,
    records: Records,
    clips: list[StoredClip],
    features: Callable[[str], CentreFeatures] | None = None,
) -> dict[str, Any]:
    labels = model.card.label_numbers([clip.label for clip in clips])
    if isinstance(model, ActionModel) and (tap := model.frozen_tap()):
        cached = features(tap) if features else CentreFeatures(model, tap)
        cached.compute(clips)
        head = model.after(tap)
        logits = np.concatenate([head(batch, training=False) for batch in cached.batches(clips)])
    else:
        logits = clip_logits(model, clips)
    splits = {clip.split for clip in clips}
    whole = len(clips) == sum(records.splits[split] for split in splits)
    name = splits.pop() if whole and len(splits) == 1 else "all" if clips == records.index else "unseen"
    return {"split": name, **full_scores(logits, labels, model.card.classes)}


def clip_logits(model: ActionModel | Predictor, clips: list[StoredClip]) -> np.ndarray:
    spec = model.card.inputs["frames"]
    engine = (
        model.engine
        if isinstance(model, Predictor)
        else GraphRunner(freeze(model.blueprint.network, model.card.inputs), model.precision)
    )
    logits = []
    with bar(None, "Evaluating", total=len(clips), unit="video") as progress:
        for frames in pipeline.batches(pipeline.centre_looks(clips, spec), spec, batch_size()):
            logits.append(engine({"frames": frames})["logits"])
            progress.update(len(frames))
    return np.concatenate(logits)
