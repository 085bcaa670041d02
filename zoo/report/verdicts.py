"""What a model said of each clip or chunk, beside the truth."""

from dataclasses import dataclass

import numpy as np

from zoo.report.examination import ClipDetails, TimedDetails

AMBIGUOUS = -1


@dataclass(frozen=True)
class Verdicts:
    """Class numbers, and the probabilities of the two. Chunks run on from video to video."""

    truth: np.ndarray
    said: np.ndarray
    truth_score: np.ndarray
    said_score: np.ndarray

    @property
    def known(self) -> np.ndarray:
        return self.truth != AMBIGUOUS

    @property
    def wrong(self) -> np.ndarray:
        return self.known & (self.truth != self.said)


def verdicts_of(details: ClipDetails | TimedDetails) -> Verdicts:
    """Of a chunk's several true classes, the likeliest counts."""
    if isinstance(details, ClipDetails):
        parts = [(details.labels, details.probabilities)]
    else:
        parts = [
            (np.where(targets.any(1), np.where(targets, scores, -1).argmax(1), AMBIGUOUS), scores)
            for targets, scores in zip(details.targets, details.probabilities, strict=True)
        ]
    columns = [
        (truth, scores.argmax(1), scores[np.arange(len(truth)), truth], scores.max(1))
        for truth, scores in parts
    ]
    return Verdicts(*map(np.concatenate, zip(*columns, strict=True)))
