"""Dropping frames to keep under a rate."""

from zoo.errors import ZooError

# How early a frame may come, in periods. At a half, double-rate video would thin unevenly.
_JITTER = 0.45


class Thinner:
    """Chooses at most `rate` frames a second, or all if it is None."""

    def __init__(self, rate: float | None) -> None:
        if rate is not None and not rate > 0:
            raise ZooError(f"max_rate is {rate}. Give a number of frames a second above 0.")
        self._rate, self._due = rate, 0.0

    def keeps(self, seconds: float) -> bool:
        if self._rate is None:
            return True
        if seconds < self._due - _JITTER / self._rate:
            return False
        self._due = max(self._due, seconds) + 1 / self._rate
        return True
