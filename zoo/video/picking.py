"""Decoding runs of packets to the frames at their moments, several runs at once."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import dropwhile, islice
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from zoo import hardware
from zoo.video.container import Container
from zoo.video.decoding import decode
from zoo.video.seeking import Run
from zoo.video.source import Convert, shown_at

_PREDICTED = (PictureType.P, PictureType.B)
_MOST_DECODERS = 4  # each holds its own reference frames
_SHARED_PIXELS = 2**24  # with less than this to decode, opening another decoder costs more than it saves
_LONGEST_SHARED = 600  # packets; a shared run is held in memory


class Picker:
    """For one call of `pick`.

    Args:
        packets: all that the runs count, from the first.
        seconds: from a tick to its second.
        skips: whether frames that no other depends on may be left out.
    """

    def __init__(
        self,
        runs: list[Run],
        packets: Iterable[av.Packet],
        seconds: Callable[[int], float],
        skips: bool,
        convert: Convert,
    ) -> None:
        self._runs, self._seconds, self._skips, self._convert = runs, seconds, skips, convert
        self._waiting = _stretches(runs, iter(packets))
        self._reading, self._converting = threading.Lock(), threading.Lock()
        self._picked: dict[float, np.ndarray] = {}
        self._faults: list[str] = []

    def pick(self, container: Container, path: Path) -> list[np.ndarray] | None:
        """None if a run is damaged, since a decoder patches damage with the pictures that it saw before."""
        if spares := self._decoders(container) - 1:
            self._waiting = ((run, list(stretch)) for run, stretch in self._waiting)
        with ThreadPoolExecutor(max(spares, 1)) as pool:
            working = [pool.submit(self._work_beside, path) for _ in range(spares)]
            self._work(container)
            for each in working:
                each.result()
        return None if self._faults else [self._picked[moment] for moment in sorted(self._picked)]

    def _decoders(self, container: Container) -> int:
        lengths = [run.stop - run.start for run in self._runs]
        pixels = sum(lengths) * container.codec.width * container.codec.height
        if pixels < _SHARED_PIXELS or max(lengths) > _LONGEST_SHARED:
            return 1
        return min(hardware.cores(), len(lengths), _MOST_DECODERS)

    def _work_beside(self, path: Path) -> None:
        with closing(Container(path, threads=1)) as container:
            # The first frame tells a decoder which encoder's quirks to follow.
            noticed_already: list[str] = []
            next(decode(container, container.packets(noticed_already.append), noticed_already.append), None)
            self._work(container)

    def _work(self, container: Container) -> None:
        while not self._faults:
            with self._reading:
                job = next(self._waiting, None)
            if job is None:
                return
            self._decode(container, *job)

    def _decode(self, container: Container, run: Run, stretch: Iterable[av.Packet]) -> None:
        container.codec.flush_buffers()
        stamped = decode(container, stretch, self._faults.append, run.needs if self._skips else None)
        if run.start:
            # A "key frame" of a gradually refreshed stream is predicted, and no exact place to start.
            stamped = dropwhile(lambda item: item[1].pict_type in _PREDICTED, stamped)
        timed = ((self._seconds(stamp), frame) for stamp, frame in stamped)
        for moment, shown, span in zip(run.moments, shown_at(timed, run.moments), run.spans, strict=True):
            if self._faults or shown is None or shown[0] < self._seconds(span[0]):
                self._faults.append("lacks a frame")
                return
            with self._converting:
                self._picked[moment] = self._convert(shown[1])


def _stretches(runs: list[Run], packets: Iterator[av.Packet]) -> Iterator[tuple[Run, Iterable[av.Packet]]]:
    position = 0
    for run in runs:
        stretch = islice(packets, run.start - position, run.stop - position)
        position = run.stop
        yield run, stretch
        exhaust(stretch)


def exhaust(packets: Iterable[av.Packet]) -> None:
    deque(packets, maxlen=0)
