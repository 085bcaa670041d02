"""The stage that solves for a classifier on cached features."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.features.extraction import mean_of_steps, read_taps
from zoo.models.recipe import Probe
from zoo.progress import bar, log
from zoo.records.manifest import StoredClip
from zoo.training.folds import FOLDS, fold_numbers
from zoo.training.job import Job, Outcome
from zoo.training.linear import LinearProblem, Weights
from zoo.training.scores import held_out_scores

# Strongest first, since each solution starts the next.
PENALTIES = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6)
# How much of the classifier's first weights is kept.
TRUSTS = (1.0, 0.5, 0.25, 0.0)
FALLBACK_PENALTY, FALLBACK_TRUST = 1e-4, 0.5
# With fewer validation clips than this, their score is too noisy to choose by.
ENOUGH_VALIDATION = 500


def run_probe(probe: Probe, job: Job) -> Outcome:
    clips = job.train + job.validation
    features = pooled_features(job, probe, clips)
    labels, classes = np.array(job.labels(clips)), len(job.model.card.classes)
    classifier, folds = job.model.get_layer(probe.classifier), _held_out_folds(job)
    if probe.from_start and job.model.learnt_from:  # the start has seen those, so they cannot be held out
        new = np.array([clip.source not in job.model.learnt_from for clip in clips])
        folds = [held & new for held in folds if (held & new).any()]
    first, outcome = tuple(classifier.get_weights()), Outcome(probe.name, 0, job.repeat, [])
    if folds and not job.repeat:
        outcome.chosen, logits = _choose(probe, features, labels, first, folds)
        truth = np.concatenate([labels[held] for held in folds]).tolist()
        outcome.best = {**held_out_scores(logits, truth), "videos": len(truth)}
        if len(folds) > 1 and job.model.classifiers() == [classifier]:
            outcome.held_out = {"logits": logits.tolist(), "labels": truth}
    elif not job.repeat:
        log.info("Too few clips to hold any out, so the classifier has the standard penalty.")
        outcome.chosen = {
            "penalty": FALLBACK_PENALTY,
            **({"trust": FALLBACK_TRUST} if probe.from_start else {}),
        }
    history = outcome.history
    parts = {"": slice(len(job.train)), "val_": slice(len(job.train), None)}

    def on_step(kernel: np.ndarray, bias: np.ndarray) -> None:
        logits = features @ kernel + bias
        history.append(
            {
                prefix + name: score
                for prefix, part in parts.items()
                if len(labels[part])
                for name, score in held_out_scores(logits[part], labels[part].tolist()).items()
            }
        )
        job.log_epoch(len(history), history[-1])

    start = _trusted(first, outcome.chosen.get("trust"))
    problem = LinearProblem(features[parts[""]], labels[parts[""]].tolist(), classes, start)
    classifier.set_weights(problem.solve(outcome.chosen["penalty"], probe.epochs, on_step))
    outcome.epochs = len(history)
    return outcome


def pooled_features(job: Job, probe: Probe, clips: Sequence[StoredClip]) -> np.ndarray:
    cached = job.features(probe.tap)
    cached.compute(clips)
    batches = (batch[probe.tap] for batch in read_taps({probe.tap: cached}, clips))
    return np.concatenate([mean_of_steps(batch) for batch in batches])


def _choose(
    probe: Probe, features: np.ndarray, labels: np.ndarray, first: Weights, folds: list[np.ndarray]
) -> tuple[dict[str, Any], np.ndarray]:
    """The settings with the least held-out loss, and their logits for each fold's clips in turn."""
    truth = np.concatenate([labels[held] for held in folds]).tolist()
    tried = []
    for trust in TRUSTS if probe.from_start else (None,):
        start, least = _trusted(first, trust), math.inf
        problems = [
            LinearProblem(features[~held], labels[~held].tolist(), len(first[1]), start) for held in folds
        ]
        for penalty in bar(PENALTIES, "Choosing the penalty", unit="setting"):
            solutions = zip(
                folds, (problem.solve(penalty, probe.epochs) for problem in problems), strict=True
            )
            logits = np.concatenate([features[held] @ kernel + bias for held, (kernel, bias) in solutions])
            # The loss is a smooth curve with one dip, where accuracy jumps about with each clip.
            if (loss := held_out_scores(logits, truth)["loss"]) >= least:
                break
            least, best = loss, logits
            settings = {"penalty": penalty, **({} if trust is None else {"trust": trust})}
        tried.append((least, settings, best))
    _, settings, logits = min(tried, key=lambda each: each[0])
    how = f"{len(folds)}-fold cross-validation" if len(folds) > 1 else "validation"
    top1 = held_out_scores(logits, truth)["top1"]
    named = " and ".join(f"the {name} {value:g}" for name, value in settings.items())
    log.info(f"Chose {named} by {how}: top-1 {top1:.1%}.")
    return {**settings, "by": how, "top1": top1}, logits


def _trusted(first: Weights, trust: float | None) -> Weights | None:
    return None if trust is None else (trust * first[0], trust * first[1])


def _held_out_folds(job: Job) -> list[np.ndarray]:
    """Masks over the training clips followed by the validation clips."""
    clips = job.train + job.validation
    if len(job.validation) >= ENOUGH_VALIDATION:
        return [np.arange(len(clips)) >= len(job.train)]
    numbers = fold_numbers(clips)
    return [numbers == fold for fold in range(FOLDS) if (numbers == fold).any()]
