"""Rounding weights to int8 so that a layer's output, rather than each weight, changes least.

Each weight's rounding error is passed on to the weights that are still to be rounded, as far as their inputs
move with its own. After Frantar et al., "GPTQ" (2022), with a window's taps and the channels taken as
independent, which keeps the matrices small.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

LIMIT = 127
_ROWS_PER_LOOK = 1024
_BLOCK = 64


class Moments:
    """The second moments of a layer's input, between channels and between the taps of its window."""

    def __init__(self, window: tuple[int, ...], channels: int) -> None:
        self._window, self._random = window, np.random.default_rng(0)
        self.channels = np.zeros((channels, channels), np.float32)
        self.taps = np.zeros((np.prod(window, dtype=int),) * 2, np.float32)
        self.rows = 0

    def add(self, x: np.ndarray) -> None:
        rows = x.reshape(-1, len(self.channels))
        rows = rows[self._random.choice(len(rows), min(len(rows), _ROWS_PER_LOOK), replace=False)]
        self.channels += rows.T @ rows
        self.rows += len(rows)
        if len(self.taps) > 1 and np.greater_equal(x.shape[1:3], self._window).all():
            windows = sliding_window_view(x, self._window, (1, 2))
            patches = windows[
                tuple(self._random.integers(size, size=_ROWS_PER_LOOK) for size in windows.shape[:4])
            ]
            patches = patches.reshape(_ROWS_PER_LOOK, -1)
            self.taps += patches.T @ patches


def to_int8(
    kernel: np.ndarray, moments: Moments | None, least_scales: np.ndarray | float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A kernel (outputs, ..., channels) as int8, and a scale for each output."""
    scales = np.maximum(np.abs(kernel).reshape(len(kernel), -1).max(1) / LIMIT, least_scales)
    scales = np.maximum(scales, 1e-6 * scales.max() or 1)  # a dead output must have a scale too
    # As (taps, channels, outputs), so that each step works on one contiguous row.
    wanted = np.ascontiguousarray(
        kernel.reshape(len(kernel), -1, kernel.shape[-1]).transpose(1, 2, 0) / scales
    )
    if moments is None:
        rounded = np.rint(wanted)
    else:
        rounded = np.empty_like(wanted)
        taps, channels = (_shares(each, moments.rows) for each in (moments.taps, moments.channels))
        for tap in range(len(wanted)):
            rounded[tap] = _round_in_turn(wanted[tap].copy(), channels)
            wanted[tap + 1 :] -= taps[tap, tap + 1 :, None, None] * (wanted[tap] - rounded[tap])
    return rounded.transpose(2, 0, 1).reshape(kernel.shape).astype(np.int8), scales


def _shares(moment: np.ndarray, rows: int) -> np.ndarray:
    """Row i holds how much of weight i's error each later weight takes."""
    power = np.diag(moment).astype(float)
    # The fewer the samples, the less their correlations are trusted.
    damping = power * (0.01 + len(moment) / rows) + (1e-4 * power.mean() or 1)
    factor = linalg.cholesky((moment + np.diag(damping))[::-1, ::-1], lower=True)[::-1, ::-1]
    upper = linalg.solve_triangular(factor, np.eye(len(factor)))
    return (upper / np.diag(upper)[:, None]).astype(np.float32)


def _round_in_turn(weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    for first in range(0, len(weights), _BLOCK):
        end = min(first + _BLOCK, len(weights))
        errors = np.empty_like(weights[first:end])
        for row in range(first, end):
            wanted = weights[row] - shares[first:row, row] @ errors[: row - first]
            weights[row] = np.rint(wanted).clip(-LIMIT, LIMIT)
            errors[row - first] = wanted - weights[row]
        weights[end:] -= shares[first:end, end:].T @ errors
    return weights
