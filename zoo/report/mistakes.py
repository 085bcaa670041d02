"""The mistakes that are most worth a look."""

import collections
from dataclasses import dataclass

import numpy as np

from zoo.card import CHUNK_SECONDS
from zoo.report.examination import Examination, TimedDetails
from zoo.report.pictures import Strip
from zoo.report.verdicts import Verdicts

MOST = 12
# Further mistakes between the same two classes are shown only where there is room to spare.
MOST_ALIKE = 3


@dataclass(frozen=True)
class Mistake:
    """`span` has the first and last second of a mistake in a timed video."""

    strip: Strip
    span: tuple[float, float] | None
    truth: str
    said: str
    truth_score: float
    said_score: float


def worst_mistakes(examination: Examination, verdicts: Verdicts) -> list[Mistake]:
    """A mistake is a clip, or a run of chunks with one verdict. The surer and longer, the worse."""
    details, classes = examination.details, examination.card.classes
    timed, bounds = isinstance(details, TimedDetails), details.bounds
    changes = 1 + np.flatnonzero(np.diff(verdicts.truth) | np.diff(verdicts.said))
    edges = np.union1d(bounds, changes)
    harm = np.add.reduceat(verdicts.said_score - verdicts.truth_score, edges[:-1])
    order = np.argsort(-harm, kind="stable")
    ranked = order[verdicts.wrong[edges[order]]]

    def describe(first: int, stop: int) -> Mistake:
        number = int(np.searchsorted(bounds, first, "right")) - 1
        clip = examination.clips[number]
        span = ((first - bounds[number]) * CHUNK_SECONDS, (stop - bounds[number]) * CHUNK_SECONDS)
        return Mistake(
            Strip.between(clip, *(span if timed else (0, clip.duration))),
            span if timed else None,
            classes[verdicts.truth[first]],
            classes[verdicts.said[first]],
            verdicts.truth_score[first:stop].mean(),
            verdicts.said_score[first:stop].mean(),
        )

    seen: collections.Counter[tuple[int, int]] = collections.Counter()
    repeats = []
    for run in ranked:
        kind = verdicts.truth[edges[run]], verdicts.said[edges[run]]
        repeats.append(seen[kind] >= MOST_ALIKE)
        seen[kind] += 1
    chosen = [ranked[place] for place in sorted(np.argsort(repeats, kind="stable")[:MOST])]
    return [describe(edges[run], edges[run + 1]) for run in chosen]
