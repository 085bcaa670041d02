"""The geometry of plots. Shapes lie in a square that is stretched to fit, and text is placed by shares."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

SIDE = 1000


@dataclass(frozen=True)
class Axis:
    """`ticks` has a place, from 0 to 1, and a label for each."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    def places(self, values: np.ndarray) -> np.ndarray:
        return (np.asarray(values, float) - self.low) / ((self.high - self.low) or 1)


@dataclass(frozen=True)
class Line:
    name: str
    path: str


@dataclass(frozen=True)
class LinePlot:
    """`mark` is the place of an upright line, from 0 to 1."""

    title: str
    x_name: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    mark: float | None = None


def counting_axis(count: int) -> Axis:
    """For things that are numbered from 1."""
    return ticked_axis(0.5, count + 0.5, max(round_step(count), 1))


def value_axis(values: np.ndarray, label: Callable[[float], str] = "{:g}".format) -> Axis:
    """From zero, or from below it if need be, to a round number."""
    low, high = values.min(initial=0), values.max(initial=0)
    step = round_step((high - low) or 1)
    return ticked_axis(math.floor(low / step) * step, (math.ceil(high / step) or 1) * step, step, label)


def ticked_axis(low: float, high: float, step: float, label: Callable[[float], str] = "{:g}".format) -> Axis:
    numbers = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return Axis(low, high, [((n * step - low) / (high - low), label(n * step)) for n in numbers])


def round_step(span: float, most: int = 5) -> float:
    power = 10.0 ** math.floor(math.log10(span / most))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power * most >= span)


def line_path(x: np.ndarray, y: np.ndarray) -> str:
    """Through places from 0 to 1, less those within a level run. A lone point is a dot."""
    points = _points(x, y)
    rises = np.diff(points[:, 1]) != 0
    corners = points[np.append(True, rises) | np.append(rises, True)]
    return "M" + " ".join(f"{left} {top}" for left, top in corners) + "h0"


def dots_path(x: np.ndarray, y: np.ndarray) -> str:
    """Lines of no length, whose round ends stay round however the plot is stretched."""
    return "".join(f"M{left} {top}h0" for left, top in _points(x, y))


def bands_path(mask: np.ndarray) -> str:
    """A band of full height over each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)) * SIDE / len(mask)
    return "".join(f"M{start:.0f} 0H{end:.0f}V{SIDE}H{start:.0f}z" for start, end in edges.reshape(-1, 2))


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` numbers below `count`, evenly apart."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _points(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.rint(np.column_stack([x, 1 - y]) * SIDE).astype(int)
