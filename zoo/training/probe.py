"""The stage that solves for a classifier on cached features."""

from collections.abc import Sequence

import numpy as np

from zoo.features.extraction import read_taps
from zoo.models.recipe import Probe
from zoo.progress import bar, log
from zoo.records.manifest import StoredClip
from zoo.training.folds import FOLDS, fold_numbers
from zoo.training.job import Job, Outcome
from zoo.training.linear import LinearProblem
from zoo.training.scores import held_out_scores

# Strongest first, since each solution starts the next.
PENALTIES = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6)
FALLBACK_PENALTY = 1e-4
# With fewer validation clips than this, their score is too noisy to choose by.
ENOUGH_VALIDATION = 500


def run_probe(probe: Probe, job: Job) -> Outcome:
    clips = job.train + job.validation
    features = pooled_features(job, probe, clips)
    labels, classes = np.array(job.labels(clips)), len(job.model.card.classes)
    chosen = job.repeat or _choose_penalty(features, labels, classes, _held_out_folds(job), probe.epochs)
    history: list[dict[str, float]] = []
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

    problem = LinearProblem(features[parts[""]], labels[parts[""]].tolist(), classes)
    job.model.get_layer(probe.classifier).set_weights(problem.solve(chosen["penalty"], probe.epochs, on_step))
    return Outcome(probe.name, len(history), chosen, history)


def pooled_features(job: Job, probe: Probe, clips: Sequence[StoredClip]) -> np.ndarray:
    cached = job.features(probe.tap)
    cached.compute(clips)
    batches = (batch[probe.tap] for batch in read_taps({probe.tap: cached}, clips))
    return np.concatenate([batch.reshape(len(batch), -1, batch.shape[-1]).mean(1) for batch in batches])


def _choose_penalty(
    features: np.ndarray, labels: np.ndarray, classes: int, folds: list[np.ndarray], steps: int
) -> dict:
    if not folds:
        log.info("Too few clips to hold any out, so the classifier has the standard penalty.")
        return {"penalty": FALLBACK_PENALTY}
    problems = [LinearProblem(features[~held], labels[~held].tolist(), classes) for held in folds]
    truth = np.concatenate([labels[held] for held in folds]).tolist()
    tried: dict[float, dict[str, float]] = {}
    for penalty in bar(PENALTIES, "Choosing the penalty", unit="setting"):
        solutions = [problem.solve(penalty, steps) for problem in problems]
        logits = [
            features[held] @ kernel + bias for held, (kernel, bias) in zip(folds, solutions, strict=True)
        ]
        tried[penalty] = held_out_scores(np.concatenate(logits), truth)
        # The loss is a smooth curve with one dip, where accuracy jumps about with each clip.
        best = min(tried, key=lambda each: tried[each]["loss"])
        if best != penalty:
            break
    how = f"{len(folds)}-fold cross-validation" if len(folds) > 1 else "validation"
    log.info(f"Chose the penalty {best:g} by {how}: top-1 {tried[best]['top1']:.1%}.")
    return {"penalty": best, "by": how, "top1": tried[best]["top1"]}


def _held_out_folds(job: Job) -> list[np.ndarray]:
    """Masks over the training clips followed by the validation clips."""
    clips = job.train + job.validation
    if len(job.validation) >= ENOUGH_VALIDATION:
        return [np.arange(len(clips)) >= len(job.train)]
    numbers = fold_numbers(clips)
    return [numbers == fold for fold in range(FOLDS) if (numbers == fold).any()]
