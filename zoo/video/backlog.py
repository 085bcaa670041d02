"""The queue between a live source and its decoder, which loses frames sooner than it holds them."""

import threading
from collections import deque
from typing import NamedTuple

from zoo.video.feeds import Parcel

# Seconds that a parcel has waited. From LATE, frames are only decoded, until the wait is down to CAUGHT_UP.
# From HOPELESS, they are not even decoded.
CAUGHT_UP, LATE, HOPELESS = 0.25, 1.0, 1.4
MOST_PARCELS = 256


class Arrival(NamedTuple):
    """A parcel, or the cause of an outage.

    Attributes:
        at: when it came, in seconds.
        late: the parcel should be decoded, since others depend on it, but not used.
    """

    at: float
    content: Parcel | str
    late: bool = False


class Backlog:
    """For one thread that puts and one that takes. It never gives a parcel whose forerunners it dropped.

    Attributes:
        dropped: how many parcels were lost, or given as late.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._waiting: deque[Arrival] = deque()
        self._changed = threading.Condition()
        self._joined = self._needs_key = self._behind = False

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, at: float, content: Parcel | str) -> None:
        with self._changed:
            self._bound(at)
            if isinstance(content, str):
                self._joined = self._needs_key = False
            elif content.key:
                self._joined, self._needs_key = True, False
            elif self._needs_key or not self._joined:
                self.dropped += self._joined
                return
            self._waiting.append(Arrival(at, content))
            self._changed.notify()

    def wait(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(self.__len__, seconds)

    def take(self, now: float) -> Arrival | None:
        with self._changed:
            self._bound(now)
            if self._age(now) > (CAUGHT_UP if self._behind else LATE):
                self._drop(self._newest_key())
                self._behind = self._age(now) > CAUGHT_UP
            else:
                self._behind = False
            if not self._waiting:
                return None
            arrival = self._waiting.popleft()
            late = self._behind and isinstance(arrival.content, Parcel)
            self.dropped += late
            return arrival._replace(late=late)

    def _bound(self, now: float) -> None:
        if self._age(now) > HOPELESS or len(self) >= MOST_PARCELS:
            self._drop(self._newest_key())
        if self._age(now) > HOPELESS or len(self) >= MOST_PARCELS:
            self._drop(len(self))
            self._needs_key = True

    def _age(self, now: float) -> float:
        return now - next((each.at for each in self._waiting if isinstance(each.content, Parcel)), now)

    def _newest_key(self) -> int:
        contents = enumerate(each.content for each in self._waiting)
        return max((place for place, each in contents if isinstance(each, Parcel) and each.key), default=0)

    def _drop(self, count: int) -> None:
        """Drop from the front. Of the outages there, the last stays."""
        gone = [self._waiting.popleft() for _ in range(count)]
        outages = [each for each in gone if isinstance(each.content, str)]
        self.dropped += count - len(outages)
        self._waiting.extendleft(outages[-1:])
