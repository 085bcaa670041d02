"""Which frames a model attends to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.report.examination import Examination
from zoo.report.pictures import Strip
from zoo.report.plots import Line, LinePlot, counting_axis, line_path, value_axis
from zoo.report.verdicts import Verdicts
from zoo.video.views import shown_times

MOST_CLIPS = 4
MOST_FRAMES = 16
_SIDE = 96


@dataclass(frozen=True)
class Attended:
    strip: Strip
    weights: Sequence[float]
    truth: str
    said: str


def mean_attention(weights: np.ndarray) -> LinePlot:
    mean = weights.mean(0)
    x, y = counting_axis(len(mean)), value_axis(mean, lambda share: f"{100 * share:g}%")
    line = Line("mean of all clips", line_path(x.places(1 + np.arange(len(mean))), y.places(mean)))
    return LinePlot("Attention", "frame", x, y, [line])


def attended_clips(examination: Examination, weights: np.ndarray, verdicts: Verdicts) -> list[Attended]:
    """The clips whose attention is least even, each of another class."""
    order = np.argsort(-weights.max(1), kind="stable")
    firsts = np.sort(np.unique(verdicts.truth[order], return_index=True)[1])
    card, shown = examination.card, []
    for number in order[firsts[:MOST_CLIPS]]:
        clip = examination.clips[number]
        frames = np.sort(np.argsort(-weights[number], kind="stable")[:MOST_FRAMES])
        times = shown_times(card.spec, clip.duration)[frames]
        truth, said = card.classes[verdicts.truth[number]], card.classes[verdicts.said[number]]
        shown.append(
            Attended(Strip(clip, tuple(times), _SIDE), weights[number, frames].tolist(), truth, said)
        )
    return shown
