"""A timed model's scores on stored videos."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.card import STATE, ModelCard
from zoo.features.chunks import ChunkFeatures, block_looks, chunk_features, stored_features
from zoo.features.extraction import FeaturesOf
from zoo.inference.engine import Arrays, Engine, batch_of_one
from zoo.inference.predictor import Predictor
from zoo.models.action_model import ActionModel
from zoo.progress import bar
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.report.examination import TimedDetails
from zoo.training.average_precision import average_precisions
from zoo.training.event_scores import TimedScores, event_scores
from zoo.training.map_intervals import map_intervals
from zoo.training.stretches import Stretch, whole_videos

Scorer = Callable[[Stretch], np.ndarray]
_CHUNKS_AT_ONCE = 1024


def examine_timed(
    model: ActionModel | Predictor, clips: Sequence[StoredClip], features: FeaturesOf | None
) -> tuple[dict[str, Any], TimedDetails]:
    card, videos = model.card, whole_videos(clips)
    if isinstance(model, ActionModel):
        score = probabilities_from_features(model, chunk_features(model, clips, features))
    elif card.inputs:
        score = _from_pixels(model)
    else:
        score = _from_features(card, model.engine, stored_features(card.features))
    scores = [score(video) for video in bar(videos, "Evaluating", unit="video")]
    found = event_scores(with_spans(videos, scores), card.classes, card.events)
    truth = [video.targets(card) for video in videos]
    details = TimedDetails(truth, scores)
    metrics = {"videos": len(videos), **chunk_scores(card, truth, scores), **found}
    return metrics | map_intervals(clips, details, metrics), details


def with_spans(stretches: Sequence[Stretch], scores: Iterable[np.ndarray]) -> list[TimedScores]:
    return [TimedScores(each, stretch.spans()) for stretch, each in zip(stretches, scores, strict=True)]


def chunk_scores(
    card: ModelCard, truth: Sequence[np.ndarray], scores: Sequence[np.ndarray]
) -> dict[str, Any]:
    """The means leave out the background and classes that never occur. With none left, they are None."""
    targets = np.concatenate(truth)
    known = targets.any(1)
    targets, given = targets[known], np.concatenate(scores)[known]
    plain, calibrated = (each[1:] for each in average_precisions(targets, given))
    occurs = ~np.isnan(plain)
    losses = -(targets * np.log(np.maximum(given, 1e-30))).sum(1) / targets.sum(1)
    return {
        "chunks": len(targets),
        "map": float(plain[occurs].mean()) if occurs.any() else None,
        "mcap": float(calibrated[occurs].mean()) if occurs.any() else None,
        "loss": float(losses.sum() / max(len(losses), 1)),
        "per_class": {card.classes[1 + n]: float(plain[n]) for n in np.flatnonzero(occurs)},
    }


def probabilities_from_features(model: ActionModel, features: ChunkFeatures) -> Scorer:
    """Scores stretches with the weights that the model has when it is called."""
    card, step = model.card, model.blueprint.step
    assert step
    signature = {name: tf.TensorSpec([1, None, size]) for name, size in card.features.items()}
    signature[STATE] = tf.TensorSpec([1, card.state])
    run = tf.function(lambda given: step(given, training=False), input_signature=[signature], autograph=False)
    return _from_features(card, run, features)


def _from_features(card: ModelCard, engine: Engine, features: ChunkFeatures) -> Scorer:
    def blocks(stretch: Stretch) -> Iterator[Arrays]:
        for first in range(stretch.first, stretch.stop, _CHUNKS_AT_ONCE):
            yield batch_of_one(features.read(stretch.clip, first, min(first + _CHUNKS_AT_ONCE, stretch.stop)))

    return lambda stretch: _in_order(card, engine, blocks(stretch))


def _from_pixels(predictor: Predictor) -> Scorer:
    def score(video: Stretch) -> np.ndarray:
        looks = list(block_looks(video.clip, card.spec))
        return _in_order(card, predictor.engine, pipeline.batches(looks, card.inputs, 1, any_length=True))

    card = predictor.card
    return score


def _in_order(card: ModelCard, engine: Engine, blocks: Iterable[Arrays]) -> np.ndarray:
    state, scores = np.zeros((1, card.state), np.float32), []
    for block in blocks:
        outputs = engine({**block, STATE: state})
        state = outputs[STATE]
        scores.append(card.probabilities(np.asarray(outputs["logits"][0])))
    return np.concatenate(scores)
