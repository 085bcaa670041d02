"""How long a source showed each behaviour."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from zoo.inference.events import Event, Step


class Behaviour(NamedTuple):
    """One class's seconds, their share of the watched time, and its number of events."""

    label: str
    seconds: float
    share: float
    events: int


class Summary(NamedTuple):
    """One source's totals, in seconds.

    Attributes:
        type: always `summary`, which tells it from an `Event`.
        watched: the time that was scored.
        idle: the part of that with no event.
        offline: the time that a camera was out of reach. It is not part of `watched`.
        behaviours: those that had an event, longest first. Events may overlap, and their shares pass 1.
    """

    type: str
    source: str
    watched: float
    idle: float
    offline: float
    behaviours: tuple[Behaviour, ...]


class Tally:
    """Adds up one source's steps and events, keeping a few numbers for each class."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._events: Counter[str] = Counter()
        self._open: dict[str, float] = {}
        self._watched = self._busy = self._busy_until = self._offline = 0.0
        self._watched_until: float | None = None
        self._offline_since: float | None = None
        self._was_online = False

    def watch(self, step: Step) -> None:
        """Frames that a camera dropped count too, since events carry on through them."""
        self._watched += step.end - (step.start if self._watched_until is None else self._watched_until)
        self._watched_until = step.end

    def count(self, events: Iterable[Event]) -> None:
        """Take the events of one step, or of one piece of news."""
        for event in sorted(events, key=lambda each: (each.end is None, each.end)):
            if event.type == "offline":
                self._watched_until, self._offline_since = None, event.start if self._was_online else 0.0
            elif event.type == "online":
                self._offline, self._offline_since = self._offline_at(event.start), None
                self._was_online = True
            elif event.label is not None and event.end is None:
                self._open[event.label] = event.start
            elif event.label is not None and event.end is not None:
                self._end(event.label, event.start, event.end)

    def summary(self, now: float = 0.0) -> Summary:
        """`now` is the second of a camera's clock."""
        behaviours = tuple(
            Behaviour(label, seconds, seconds / (self._watched or 1), self._events[label])
            for label, seconds in sorted(self._seconds.items(), key=lambda item: -item[1])
        )
        idle = max(self._watched - self._busy, 0.0)
        return Summary("summary", self._source, self._watched, idle, self._offline_at(now), behaviours)

    def _end(self, label: str, start: float, end: float) -> None:
        del self._open[label]
        self._seconds[label] += end - start
        self._events[label] += 1
        # An event that is still open will end no sooner, and counts the overlap then.
        until = min([end, *self._open.values()])
        self._busy += max(until - max(start, self._busy_until), 0)
        self._busy_until = max(self._busy_until, until)

    def _offline_at(self, now: float) -> float:
        return self._offline + (0 if self._offline_since is None else max(now - self._offline_since, 0))
