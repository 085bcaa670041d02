"""A video file as a source of frames."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from zoo.video.container import Container
from zoo.video.decoding import decode
from zoo.video.pixels import MAX_PIXELS
from zoo.video.seeking import PacketIndex, Run
from zoo.video.source import Convert, Outline, Source, TimedFrame, not_a_video, shown_at

_KEPT_BYTES = 32 * 2**20  # a file with no more packets than this is read only once
_PACKET_OVERHEAD = 512
_PREDICTED = (PictureType.P, PictureType.B)


class Movie(Source):
    def __init__(self, path: Path, threads: int | None) -> None:
        super().__init__(path)
        self._threads = threads
        self._container = Container(path, threads)
        self.pixel_aspect = self._container.pixel_aspect
        self._index = PacketIndex(self._container)
        self._kept: list[av.Packet] | None = []
        self._origin = 0

    def close(self) -> None:
        self._container.close()

    def decode(self) -> Iterator[TimedFrame]:
        stamped = decode(self._container, self._container.packets(self._report), self._report)
        yield 0.0, self._first_of(stamped)
        yield from self._timed(stamped)

    def outline(self) -> Outline:
        packets = self._indexed_packets()
        first = self._first_of(decode(self._container, packets, self._report))
        for _ in packets:
            pass
        ticks = self._index.end(self._origin) - self._origin
        return Outline(first, self._index.frames_from(self._origin), ticks * self._container.tick)

    def pick(self, moments: np.ndarray, convert: Convert) -> list[np.ndarray]:
        runs = self._index.runs(moments, self._origin)
        if runs and (picked := self._pick_from_runs(runs, convert)):
            return picked
        self._container.close()
        self._container = Container(self.path, self._threads)
        return [convert(shown[1]) for shown in shown_at(self.decode(), moments.tolist()) if shown]

    def _pick_from_runs(self, runs: list[Run], convert: Convert) -> list[np.ndarray] | None:
        """None if a run is damaged, since a decoder patches damage with the pictures that it saw before."""
        container = self._container
        # Only H.264 marks reliably the frames that no other depends on.
        skips = container.codec.name == "h264" and self._index.stamps_are_display_times()
        picked, position = [], 0
        faults: list[str] = []
        packets = self._packets_again()
        for run in runs:
            container.codec.flush_buffers()
            stretch = islice(packets, run.start - position, run.stop - position)
            position = run.stop
            stamped = decode(container, stretch, faults.append, run.needs if skips else None)
            if run.start:
                # A "key frame" of a gradually refreshed stream is predicted, and no exact place to start.
                stamped = dropwhile(lambda item: item[1].pict_type in _PREDICTED, stamped)
            timed = self._timed(stamped)
            for shown, (earliest, _) in zip(shown_at(timed, run.moments), run.spans, strict=True):
                if faults or shown is None or shown[0] < self._seconds(earliest):
                    return None
                picked.append(convert(shown[1]))
            for _ in stretch:
                pass
        return picked

    def _indexed_packets(self) -> Iterator[av.Packet]:
        size = 0
        for packet in self._container.packets(self._report):
            self._index.add(packet)
            if self._kept is not None:
                self._kept.append(packet)
                size += packet.size + _PACKET_OVERHEAD
                if size > _KEPT_BYTES:
                    self._kept = None
            yield packet

    def _packets_again(self) -> Iterator[av.Packet]:
        # Reading past packets is exact in every format, which FFmpeg's seeking is not.
        if self._kept is not None:
            yield from self._kept
            return
        again = Container(self.path, threads=1)
        try:
            yield from again.packets(self._report)
        finally:
            again.close()

    def _first_of(self, stamped: Iterator[tuple[int, av.VideoFrame]]) -> av.VideoFrame:
        first = next(stamped, None)
        if first is None:
            raise not_a_video(self.path, f"its frames are missing, damaged or over {MAX_PIXELS:,} pixels")
        self._origin, frame = first
        return frame

    def _timed(self, stamped: Iterable[tuple[int, av.VideoFrame]]) -> Iterator[TimedFrame]:
        return ((self._seconds(stamp), frame) for stamp, frame in stamped)

    def _seconds(self, stamp: int) -> float:
        return (stamp - self._origin) * self._container.tick

    def _report(self, damage: str) -> None:
        self.damage = damage
