"""Quantising a LiteRT model on training clips, and finding what that costs on validation clips."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from zoo.card import ModelCard
from zoo.errors import ZooError
from zoo.exporters import int8
from zoo.features.chunks import stored_features
from zoo.inference.engine import Arrays, batch_of_one
from zoo.inference.litert import LiteRunner
from zoo.inference.predictor import Predictor
from zoo.progress import log
from zoo.records import pipeline
from zoo.records.manifest import Records, StoredClip
from zoo.training import evaluation
from zoo.video.chunks import chunk_count, chunk_moments
from zoo.video.views import View, centre_box

Item = TypeVar("Item")
CALIBRATION_CLIPS, CALIBRATION_CHUNKS = 48, 256
_MOST_SCORED = 500
_FAIR_LOSS, _FAIR_SIZE, _WORST_DRIFT = 0.01, 0.3, 0.15


def quantise(content: bytes, card: ModelCard, records: Records) -> tuple[bytes, dict[str, Any]]:
    """The int8 model, and a report that compares it with the float32 one. Test clips are never read."""
    train = records.require("train")
    split = "validation" if records.clips("validation") else "train"
    scored = _spread(records.clips(split), _MOST_SCORED)
    before, expected = _score(content, card, records, scored)
    small = int8.quantise(content, list(_looks(card, train)))
    after, found = _score(small, card, records, scored)
    drift = float(np.abs(found - expected).sum(-1).mean() / 2)
    if not drift <= _WORST_DRIFT:
        raise ZooError(
            f"Nothing was exported: int8 moves {drift:.0%} of this {card.architecture}'s probability to "
            "other classes. Export it without --int8."
        )
    measure = "map" if records.timed else "top1"
    if (loss := (before[measure] or 0) - (after[measure] or 0)) > _FAIR_LOSS:
        log.warning(
            f"int8 loses {100 * loss:.1f} points on {len(scored)} {split} videos. Check it on more with "
            "`zoo evaluate`, or export without --int8."
        )
    if len(small) > _FAIR_SIZE * len(content):
        log.warning(
            f"Some layers must stay in float32, so int8 is {len(small) / len(content):.0%} of the size."
        )
    return small, {
        "split": split,
        "float32": before,
        "int8": after,
        "agreement": float((found.argmax(-1) == expected.argmax(-1)).mean()),
        "drift": drift,
        "float32_size": len(content),
    }


def _score(
    content: bytes, card: ModelCard, records: Records, clips: list[StoredClip]
) -> tuple[dict[str, Any], np.ndarray]:
    """The headline metrics, and the probabilities for each clip or chunk."""
    runner, logits = LiteRunner(content, card), []

    def engine(inputs: Arrays) -> Arrays:
        outputs = runner(inputs)
        logits.append(outputs["logits"].reshape(-1, len(card.classes)))
        return outputs

    metrics = evaluation.evaluate(Predictor(card, engine), records, clips)
    headline: dict[str, Any] = {
        name: metrics[name] for name in ("videos", "top1", "map", "mcap") if name in metrics
    }
    return headline, card.probabilities(np.concatenate(logits))


def _looks(card: ModelCard, clips: list[StoredClip]) -> Iterator[Arrays]:
    if card.task != "timed":
        looks = pipeline.centre_looks(_spread(clips, CALIBRATION_CLIPS), card.spec)
        return pipeline.batches(looks, card.inputs, 1)
    ends = list(itertools.accumulate(chunk_count(clip.duration) for clip in clips))
    places = _spread(range(ends[-1]), CALIBRATION_CHUNKS)
    owners = np.searchsorted(ends, places, "right")
    chunks = [(clips[n], place - (ends[n - 1] if n else 0)) for n, place in zip(owners, places, strict=True)]
    if not card.inputs:
        features = stored_features(card.features)
        return (batch_of_one(features.read(clip, chunk, chunk + 1)) for clip, chunk in chunks)
    looks = [
        (clip, View(chunk_moments(chunk, 1), centre_box(card.spec, clip.height, clip.width)))
        for clip, chunk in chunks
    ]
    return pipeline.batches(looks, card.inputs, 1, any_length=True)


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    """A random sample that is the same each time, in the items' order."""
    chosen = np.random.default_rng(0).choice(len(items), min(most, len(items)), replace=False)
    return [items[place] for place in sorted(chosen)]
