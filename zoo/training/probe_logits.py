"""A probe's logits for each frame, as the input of a later stage."""

from collections.abc import Sequence

import numpy as np

from zoo.models.recipe import Probe
from zoo.records.manifest import StoredClip
from zoo.training.folds import FOLDS, fold_numbers
from zoo.training.job import Job
from zoo.training.linear import LinearProblem
from zoo.training.probe import pooled_features


class ProbeLogits:
    """Stands in for the cached values of the tap that is a probe's classifier.

    Given the probe's `penalty`, each training clip is scored by a classifier that was solved without its
    fold, and so makes the mistakes that the real one makes on new clips.
    """

    def __init__(self, probe: Probe, job: Job, penalty: float | None) -> None:
        self._features = job.features(probe.tap)
        self._whole = job.model.get_layer(probe.classifier).get_weights()
        self.shape = (*self._features.shape[:-1], len(job.model.card.classes))
        self._classifiers: dict[StoredClip, tuple[np.ndarray, np.ndarray]] = {}
        if penalty is not None:
            features, labels = pooled_features(job, probe, job.train), np.array(job.labels(job.train))
            folds = fold_numbers(job.train)
            for fold in set(folds.tolist()) & set(range(FOLDS)):
                problem = LinearProblem(
                    features[folds != fold], labels[folds != fold].tolist(), self.shape[-1]
                )
                solution = problem.solve(penalty, probe.epochs)
                self._classifiers |= {job.train[number]: solution for number in np.flatnonzero(folds == fold)}

    def compute(self, clips: Sequence[StoredClip]) -> None:
        self._features.compute(clips)

    def read(self, clips: Sequence[StoredClip]) -> np.ndarray:
        classifiers = (self._classifiers.get(clip, self._whole) for clip in clips)
        features = self._features.read(clips)
        return np.stack([x @ kernel + bias for x, (kernel, bias) in zip(features, classifiers, strict=True)])
