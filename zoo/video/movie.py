"""A video file as a source of frames."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np

from zoo.video.container import Container
from zoo.video.decoding import decode
from zoo.video.picking import Picker, exhaust
from zoo.video.pixels import MAX_PIXELS
from zoo.video.seeking import PacketIndex
from zoo.video.skimming import Skimmer, Unreliable
from zoo.video.source import Convert, Outline, Source, TimedFrame, not_a_video, shown_at

_KEPT_BYTES = 32 * 2**20  # a file with no more packets than this is read only once
_PACKET_OVERHEAD = 512


class Movie(Source):
    def __init__(self, path: Path, threads: int | None) -> None:
        super().__init__(path)
        self._threads = threads
        self._container = Container(path, threads)
        self.pixel_aspect = self._container.pixel_aspect
        self._index = PacketIndex(self._container)
        self._kept: list[av.Packet] | None = None
        self._skimmer: Skimmer | None = None
        self._origin, self._duration = 0, 0.0
        self._faults: dict[str, tuple[int, int]] = {}  # the first and last tick of each kind

    def close(self) -> None:
        self._container.close()

    def decode(self) -> Iterator[TimedFrame]:
        stamped = decode(self._container, self._container.packets(self._report), self._report)
        yield 0.0, self._first_of(stamped)
        yield from ((self._seconds(stamp), frame) for stamp, frame in stamped)

    def outline(self) -> Outline:
        packets = self._indexed(self._container.packets(self._report))
        first = self._first_of(decode(self._container, packets, self._report))
        self._measure(packets)
        return Outline(first, self._index.frames_from(self._origin), self._duration)

    def glance(self) -> tuple[av.VideoFrame, float]:
        if self.path.stat().st_size > _KEPT_BYTES and self._container.seeks_exactly():
            packets = self._container.packets(self._report)
            opening = list(islice(packets, 1))
            first = self._first_of(decode(self._container, chain(opening, packets), self._report))
            with suppress(Unreliable):
                skimmer = Skimmer(self._container, opening[0])
                self._measure(self._indexed(skimmer.ending()))
                self._skimmer = skimmer
                return first, self._duration
            self._reopen()
        return super().glance()

    def pick(self, moments: np.ndarray, convert: Convert) -> list[np.ndarray]:
        try:
            picked = self._pick_by_index(moments, convert)
        except Unreliable:
            self._reopen()
            self.outline()
            picked = self._pick_by_index(moments, convert)
        if picked:
            return picked
        self._reopen()
        return [convert(shown[1]) for shown in shown_at(self.decode(), moments.tolist()) if shown]

    def damage(self) -> str:
        parts = []
        for fault, ticks in sorted(self._faults.items(), key=lambda item: item[1]):
            seconds = dict.fromkeys(f"{max(self._seconds(tick), 0):.1f} s" for tick in ticks)
            parts.append(
                f"{fault} {'at about' if len(seconds) == 1 else 'from about'} {' to '.join(seconds)}"
            )
        return ", and ".join(parts)

    def _pick_by_index(self, moments: np.ndarray, convert: Convert) -> list[np.ndarray] | None:
        ticks = None
        if self._skimmer:
            seconds = np.clip((moments - 1) / 1e6, 0, self._duration)
            ticks = (self._origin + (seconds / self._container.tick).astype(np.int64)).tolist()
            exhaust(self._indexed(self._skimmer.around(ticks)))
            if not self._index.stamps_are_display_times():
                raise Unreliable
        runs = self._index.runs(moments, self._origin)
        if not runs:
            return None
        # Only H.264 marks reliably the frames that no other depends on.
        skips = self._container.codec.name == "h264" and self._index.stamps_are_display_times()
        packets = self._packets_again(ticks) if self._kept is None else self._kept
        return Picker(runs, packets, self._seconds, skips, convert).pick(self._container, self.path)

    def _indexed(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """Start a new index, and keep the packets too if they are few."""
        self._index, self._kept, size = PacketIndex(self._container), [], 0
        for packet in packets:
            self._index.add(packet)
            if self._kept is not None:
                self._kept.append(packet)
                size += packet.size + _PACKET_OVERHEAD
                if size > _KEPT_BYTES:
                    self._kept = None
            yield packet

    def _measure(self, indexed: Iterable[av.Packet]) -> None:
        exhaust(indexed)
        self._duration = self._seconds(self._index.end(self._origin))

    def _packets_again(self, ticks: list[int] | None) -> Iterator[av.Packet]:
        """Those that were indexed. They need another container, since seeking resets its decoder."""
        with closing(Container(self.path, threads=1)) as again:
            packets = again.packets(lambda _: None)  # indexing has reported the damage
            yield from packets if ticks is None else Skimmer(again, next(packets)).around(ticks)

    def _reopen(self) -> None:
        self._container.close()
        self._container, self._skimmer = Container(self.path, self._threads), None

    def _first_of(self, stamped: Iterator[tuple[int, av.VideoFrame]]) -> av.VideoFrame:
        first = next(stamped, None)
        if first is None:
            raise not_a_video(self.path, f"its frames are missing, damaged or over {MAX_PIXELS:,} pixels")
        self._origin, frame = first
        return frame

    def _seconds(self, stamp: int) -> float:
        return (stamp - self._origin) * self._container.tick

    def _report(self, fault: str) -> None:
        now = self._container.reached
        first, last = self._faults.get(fault, (now, now))
        self._faults[fault] = min(first, now), max(last, now)
