"""Events from several files and cameras at once."""

import dataclasses
import math
import os
import threading
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from itertools import chain, islice

from zoo.card import BOXES, EventRule, ModelCard
from zoo.errors import ZooError, some, unknown
from zoo.inference import scoring
from zoo.inference.cropping import Table, open_table
from zoo.inference.engine import Engine
from zoo.inference.events import Event, EventDetector, Step
from zoo.inference.summary import Summary, Tally
from zoo.inference.threads import merge
from zoo.progress import log
from zoo.video.address import Address, check_camera_count, live_address
from zoo.video.live import Camera

Source = str | int | os.PathLike[str]
Events = Generator[Event | Summary, None, None]
FILES_AT_ONCE = 3
OVERLOAD_NOTICE = 30.0  # the least seconds between a source's `overloaded` events
_UNREAD_EVENTS = 1024


class Watcher:
    """The work behind `Predictor.stream`, which explains the arguments."""

    def __init__(
        self,
        card: ModelCard,
        engine: Engine,
        rule: EventRule,
        only: Iterable[str] | None,
        duration: float,
        timeout: float,
        boxes: Table = None,
        summary: bool = False,
    ) -> None:
        if not duration > 0:
            raise ZooError(f"duration is {duration}. Give a number of seconds above 0.")
        if not 0 < timeout <= 3600:
            raise ZooError(f"timeout is {timeout}. Give a number of seconds above 0, and at most 3600.")
        self._card, self._spec, self._engine, self._rule = card, card.spec, engine, rule
        self._duration, self._timeout, self._boxes, self._summary = duration, timeout, boxes, summary
        self._background = 0 if card.task == "timed" else None
        actions = self._detector("", rule).classes[self._background is not None :]
        self._labels = set(actions if only is None else [only] if isinstance(only, str) else only)
        if strangers := self._labels.difference(actions):
            raise unknown("label", min(strangers), actions)

    def watch(self, sources: Source | Iterable[Source], stop: threading.Event | None) -> Events:
        """Check the sources now. Nothing is opened until the first event is asked for."""
        listed = (
            list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
        )
        if not listed or not all(isinstance(each, str | int | os.PathLike) for each in listed):
            raise ZooError("Give one or more sources: paths, webcams' numbers or URLs.")
        addresses = {source: live_address(source) for source in listed}
        files = [str(source) for source, address in addresses.items() if address is None]
        cameras = _named_apart(filter(None, addresses.values()))
        check_camera_count(len(cameras))
        if cameras and self._card.person == BOXES:
            raise ZooError(
                "This model crops by a table of boxes, which a camera cannot have. "
                "Give it files, or train it with --person motion or a region."
            )
        self._boxes = open_table(self._card, self._boxes)
        return self._run(files, cameras, stop)

    def _run(self, files: list[str], cameras: list[Address], stop: threading.Event | None) -> Events:
        total, failed = len(files) + len(cameras), []

        def attempt(path: str, ending: threading.Event) -> Events:
            try:
                yield from self._file_events(path, ending)
            except ZooError as error:
                if total == 1:
                    raise
                log.warning("%s", error)
                failed.append(path)

        if cameras:
            scoring.warm_up(self._card, self._engine)
        pools = [
            ([partial(attempt, path) for path in files], FILES_AT_ONCE),
            ([partial(self._camera_events, address) for address in cameras], len(cameras)),
        ]
        summaries = {}
        with closing(merge(pools, _UNREAD_EVENTS, stop)) as items:
            for item in items:
                if isinstance(item, Summary):
                    summaries[item.source] = item
                else:
                    yield item
        if self._summary:
            names = [*files, *(address.name for address in cameras)]
            yield from (summaries[name] for name in names if name in summaries)
        if failed:
            raise ZooError(f"{len(failed)} of the {total} sources could not be read: {some(failed)}.")

    def _file_events(self, path: str, ending: threading.Event) -> Events:
        tally = Tally(path)
        with closing(
            scoring.score_file(self._card, self._engine, path, self._duration, self._boxes)
        ) as steps:
            # A video with too few steps to confirm anything may still show an action.
            first = list(islice(steps, self._rule.confirm))
            detector = self._detector(path, dataclasses.replace(self._rule, confirm=len(first)))
            for step in chain(first, steps):
                tally.watch(step)
                yield from self._announce(detector.update(step), tally)
                if ending.is_set():
                    break
        yield from self._announce(detector.close(), tally)
        yield tally.summary()

    def _camera_events(self, address: Address, ending: threading.Event) -> Events:
        camera = Camera(address, self._spec.short_side, self._spec.max_rate, self._timeout, self._spec.person)
        tally = Tally(address.name)
        detector, last_notice = self._detector(address.name, self._rule), -math.inf

        def timed(events: list[Event]) -> list[Event]:
            return [
                each._replace(time=camera.utc(each.end or each.start))
                for each in self._announce(events, tally)
            ]

        with closing(scoring.score_camera(self._card, self._engine, camera, ending, self._duration)) as items:
            for item in items:
                if isinstance(item, Step):
                    tally.watch(item)
                    yield from timed(detector.update(item))
                    continue
                if item.type == "offline":
                    yield from timed(detector.close())
                elif item.type == "overloaded":
                    if item.seconds < last_notice + OVERLOAD_NOTICE:
                        continue
                    last_notice = item.seconds
                yield from timed([Event(item.type, address.name, None, item.seconds, None, None)])
        yield from timed(detector.close())
        yield tally.summary(min(camera.seconds(), self._duration - camera.clock.offset))

    def _announce(self, events: list[Event], tally: Tally) -> list[Event]:
        wanted = [event for event in events if event.label is None or event.label in self._labels]
        tally.count(wanted)
        return wanted

    def _detector(self, name: str, rule: EventRule) -> EventDetector:
        return EventDetector(self._card.classes, rule, name, self._background)


def _named_apart(addresses: Iterable[Address]) -> list[Address]:
    """URLs that differ only in what is hidden would share a name."""
    seen: Counter[str] = Counter()
    named = []
    for address in dict.fromkeys(addresses):
        seen[address.name] += 1
        number = f" ({seen[address.name]})" if seen[address.name] > 1 else ""
        named.append(dataclasses.replace(address, name=address.name + number))
    return named
