"""A camera as timed frames that never lag far, on one clock through any number of outages."""

import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from zoo.progress import log
from zoo.video import feeds
from zoo.video.address import Address
from zoo.video.backlog import Arrival, Backlog
from zoo.video.person import Framer
from zoo.video.pixels import Picture
from zoo.video.thinning import Thinner

FIRST_RETRY, LONGEST_RETRY = 0.5, 8.0
_POLL = 0.1
_LONGEST_BLANK = 30.0  # cameras that save bandwidth leave many seconds between key frames
_LONGEST_JUMP = 2.0  # how far a source's clock may leap ahead of ours before it is taken to be reset
_DRIFT = 1e-3  # how much slower than ours a source's clock may run


class Frame(NamedTuple):
    """`after_gap` says that frames were dropped before this one."""

    seconds: float
    picture: Picture
    after_gap: bool


class News(NamedTuple):
    """`type` is `online`, `offline` or `overloaded`."""

    type: str
    seconds: float


class Clock:
    """Seconds that follow a source's timestamps while they make sense, and the arrivals otherwise.

    Attributes:
        offset: what to add to those seconds for the time of arrival, without the network's delays.
    """

    def __init__(self) -> None:
        self.seconds = self.offset = 0.0
        self._last: tuple[float | None, float] | None = None

    def interrupt(self, at: float) -> float:
        """Note an outage, and give its second."""
        self.seconds, self._last = max(self.seconds, at - self.offset), None
        return self.seconds

    def advance(self, stamp: float | None, at: float) -> float:
        if self._last is None:
            self.seconds = max(self.seconds, at)
            self.offset = at - self.seconds
        else:
            before, waited = self._last[0], at - self._last[1]
            step = 0 if stamp is None or before is None else stamp - before
            self.seconds += step if 0 < step <= waited + _LONGEST_JUMP else waited
            self.offset = min(self.offset + _DRIFT * waited, at - self.seconds)
        self._last = stamp, at
        return self.seconds


class Camera:
    """A thread reads the source without pause, and whoever iterates over `read` decodes it."""

    def __init__(
        self, address: Address, short_side: int, max_rate: float, timeout: float, person: str | None = None
    ) -> None:
        self.address, self.backlog, self.clock = address, Backlog(), Clock()
        self._framer, self._thinner, self._timeout = Framer(short_side, 1, person), Thinner(max_rate), timeout
        self._began = time.monotonic()
        self._online = False
        self._cause: str | None = None
        self._dropped, self._last_seen = 0, 0.0

    def seconds(self) -> float:
        """The second that the source shows now."""
        return self._now() - self.clock.offset

    def lag(self, seconds: float) -> float:
        """How long ago the source showed this second."""
        return self.seconds() - seconds

    def utc(self, seconds: float) -> str:
        shown = datetime.fromtimestamp(time.time() - self.lag(seconds), UTC)
        return shown.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def read(
        self, stop: threading.Event, duration: float = math.inf
    ) -> Generator[Frame | News | None, None, None]:
        """Frames and news, and None whenever nothing waits to be decoded."""
        done, told = threading.Event(), 0
        reader = threading.Thread(target=self._receive, args=[done], name="zoo-camera", daemon=True)
        reader.start()
        try:
            while not stop.is_set() and self._now() < duration:
                arrival = self.backlog.take(self._now())
                if self.backlog.dropped > told:
                    told = self.backlog.dropped
                    yield News("overloaded", self.clock.seconds)
                if arrival:
                    yield from self._unpack(arrival)
                    continue
                if self._cause is None and self._now() - self._last_seen > max(_LONGEST_BLANK, self._timeout):
                    yield from self._go_offline(self._now(), "it sends no picture that can be decoded")
                yield None
                self.backlog.wait(_POLL)
        finally:
            done.set()
            reader.join(1)  # nothing interrupts a read from a silent camera; it ends at its time-out

    def _unpack(self, arrival: Arrival) -> Iterator[Frame | News]:
        if isinstance(arrival.content, str):
            yield from self._go_offline(arrival.at, arrival.content)
            return
        for stamp, frame in arrival.content.decode():
            seconds, self._last_seen = self.clock.advance(stamp, arrival.at), arrival.at
            if not self._online:
                self._framer.start(Path(self.address.name), frame, arrival.content.pixel_aspect)
                self._online, self._cause = True, None
                yield News("online", seconds)
            if not arrival.late and self._thinner.keeps(seconds):
                after_gap, self._dropped = self.backlog.dropped > self._dropped, self.backlog.dropped
                yield Frame(seconds, self._framer(seconds, 0, frame), after_gap)

    def _go_offline(self, at: float, cause: str) -> Iterator[News]:
        if cause != self._cause:
            log.warning("%s is offline: %s. Trying again.", self.address.name, cause)
        is_news, self._cause, self._online = self._cause is None, cause, False
        if is_news:
            yield News("offline", self.clock.interrupt(at))

    def _receive(self, done: threading.Event) -> None:
        pause = FIRST_RETRY
        while not done.is_set():
            first = math.inf
            try:
                with closing(feeds.connect(self.address, self._timeout)) as parcels:
                    for parcel in parcels:
                        if done.is_set():
                            return
                        first = min(first, self._now())
                        self.backlog.put(self._now(), parcel)
            except feeds.Disconnected as error:
                self.backlog.put(self._now(), str(error))
            except Exception as error:  # Its text may quote the URL, and a watch must outlive it.
                self.backlog.put(self._now(), f"reading it failed with {type(error).__name__}")
            if self._now() - first > LONGEST_RETRY:
                pause = FIRST_RETRY
            done.wait(pause)
            pause = min(2 * pause, LONGEST_RETRY)

    def _now(self) -> float:
        return time.monotonic() - self._began
