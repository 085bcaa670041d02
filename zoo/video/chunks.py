"""The chunks that timed models cut a video into."""

import math

import numpy as np

from zoo.card import CHUNK_SECONDS

# The middle of a chunk's fourth frame of six. The five flow fields around it then join all six.
MOMENT = CHUNK_SECONDS * 3.5 / 6


def chunk_count(duration: float) -> int:
    """How many chunks have their centre in a video."""
    return max(int(duration / CHUNK_SECONDS + 0.5), 1)


def chunks_in(start: float, end: float) -> range:
    """The chunks whose centre lies in this time."""
    return range(*(max(math.ceil(time / CHUNK_SECONDS - 0.5), 0) for time in (start, end)))


def chunk_moments(first: int, count: int) -> np.ndarray:
    """The second at which each of some chunks is seen."""
    return np.arange(first, first + count) * CHUNK_SECONDS + MOMENT
