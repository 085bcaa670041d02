"""Which frames and regions speak for a label, found by hiding each from the network."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from zoo.inference.engine import Arrays, Engine, batch_of_one
from zoo.progress import bar
from zoo.video.flow import REST

MOST_MOMENTS = 16  # more frames than this are hidden in runs
SIDE = 4  # cells along each side of a frame
CLOSER_LOOKS = 4  # the moments whose quarters are also hidden one at a time
MOST_CALLS = 1 + MOST_MOMENTS + SIDE**2 + 4 * CLOSER_LOOKS
_HALF = SIDE // 2
_NOISE = 1e-4  # in log-odds


class Occlusion(NamedTuple):
    """What hiding found for the class `number`.

    Attributes:
        frames: the middle frame of each moment.
        weights: each moment's share of the evidence. All are 0 if hiding none of them matters.
        heat: each cell's share, as (moments, SIDE, SIDE).
    """

    number: int
    frames: list[int]
    weights: np.ndarray
    heat: np.ndarray


def occlude(engine: Engine, inputs: Arrays, number: int | None = None) -> Occlusion:
    """Explain a class, by default the likeliest, with at most `MOST_CALLS` calls of the engine.

    Hiding each cell of each frame would take hundreds. So moments are hidden whole, cells are hidden
    throughout the clip, and only in the weightiest moments is each quarter hidden alone.
    """
    length = len(next(iter(inputs.values())))
    moments = np.array_split(np.arange(length), min(length, MOST_MOMENTS))
    logits = engine(batch_of_one(inputs))["logits"][0]
    chosen = int(np.argmax(logits)) if number is None else number
    whole = _log_odds(logits, chosen)
    calls = len(moments) + SIDE**2 + 4 * min(CLOSER_LOOKS, len(moments))
    with bar(None, "Explaining", total=calls) as progress:

        def loss(frames: np.ndarray, row: int = 0, column: int = 0, side: int = 1) -> float:
            hidden = {name: _hide(each, frames, row, column, side) for name, each in inputs.items()}
            fall = whole - _log_odds(engine(batch_of_one(hidden))["logits"][0], chosen)
            progress.update()
            return fall if fall > _NOISE else 0.0

        weights = _shares(np.array([loss(frames) for frames in moments]))
        cells = _shares(_grid(loss, np.arange(length), SIDE))
        heat = np.repeat(cells[None], len(moments), 0)
        for moment in np.argsort(-weights, kind="stable")[:CLOSER_LOOKS]:
            if weights[moment] and (quarters := _shares(_grid(loss, moments[moment], 2))).any():
                heat[moment] = _spread(quarters, cells)
    heat *= weights[:, None, None] if weights.any() else 1 / len(moments)
    return Occlusion(chosen, [int(frames[len(frames) // 2]) for frames in moments], weights, heat)


def _grid(loss: Callable[..., float], frames: np.ndarray, side: int) -> np.ndarray:
    return np.array([[loss(frames, row, column, side) for column in range(side)] for row in range(side)])


def _hide(clip: np.ndarray, frames: np.ndarray, row: int, column: int, side: int) -> np.ndarray:
    """One cell of a `side`×`side` grid becomes mid-grey, which in optical flow is no motion."""
    rows, columns = (
        slice(place * size // side, (place + 1) * size // side)
        for place, size in zip((row, column), clip.shape[1:3], strict=True)
    )
    hidden = clip.copy()
    hidden[frames, rows, columns] = REST
    return hidden


def _log_odds(logits: np.ndarray, number: int) -> float:
    """Unlike the probability, it still moves when the network is certain."""
    others = np.delete(logits.astype(float), number)
    return float(logits[number]) - (float(np.logaddexp.reduce(others)) if others.size else 0)


def _shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / (amounts.sum() or 1)


def _spread(quarters: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Each quarter's share, divided among its cells as the whole clip's is, or else evenly."""
    heat = np.empty_like(cells)
    for row, column in product(range(2), repeat=2):
        part = np.s_[row * _HALF : (row + 1) * _HALF, column * _HALF : (column + 1) * _HALF]
        heat[part] = quarters[row, column] * (_shares(cells[part]) if cells[part].any() else 1 / _HALF**2)
    return heat
