"""Each class's scores, and which classes are taken for which."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.report.verdicts import Verdicts

MOST_IN_MATRIX = 24


@dataclass(frozen=True)
class ClassRow:
    """`precision` is None for a class that was never said."""

    name: str
    count: int
    score: float
    interval: Sequence[float] | None
    precision: float | None


@dataclass(frozen=True)
class Confusion:
    """A row for each true class. With classes left out, a last column counts all those that were said."""

    names: Sequence[str]
    counts: np.ndarray
    left_out: int


def class_rows(classes: Sequence[str], verdicts: Verdicts, metrics: dict[str, Any]) -> list[ClassRow]:
    """The worst first."""
    true, said, right = (
        dict(zip(classes, np.bincount(numbers, minlength=len(classes)).tolist(), strict=True))
        for numbers in (
            verdicts.truth[verdicts.known],
            verdicts.said[verdicts.known],
            verdicts.said[verdicts.said == verdicts.truth],
        )
    )
    intervals = metrics.get("per_class_intervals", {})
    rows = [
        ClassRow(
            name, true[name], score, intervals.get(name), right[name] / said[name] if said[name] else None
        )
        for name, score in metrics["per_class"].items()
    ]
    return sorted(rows, key=lambda row: row.score)


def confusion(classes: Sequence[str], verdicts: Verdicts) -> Confusion:
    """Of too many classes to read, those of the commonest mistakes."""
    truth, said, wrong = verdicts.truth[verdicts.known], verdicts.said[verdicts.known], verdicts.wrong
    pairs, times = np.unique([verdicts.truth[wrong], verdicts.said[wrong]], axis=1, return_counts=True)
    ranked = dict.fromkeys([*pairs.T[np.argsort(-times, kind="stable")].ravel(), *np.unique(truth)])
    shown = sorted(list(ranked)[:MOST_IN_MATRIX])
    places = np.full(len(classes), len(shown))
    places[shown] = np.arange(len(shown))
    counts = np.zeros((len(shown) + 1, len(shown) + 1), int)
    np.add.at(counts, (places[truth], places[said]), 1)
    left_out = len(ranked) - len(shown)
    return Confusion([classes[n] for n in shown], counts[:-1] if left_out else counts[:-1, :-1], left_out)
