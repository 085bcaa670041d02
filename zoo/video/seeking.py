"""Which packets must be decoded to show given moments."""

from array import array
from dataclasses import dataclass, field

import av
import numpy as np

from zoo.video.container import MOST_REORDERED, Container
from zoo.video.source import microseconds


@dataclass
class Run:
    """Packets `start` to `stop`, which decode without any before them.

    Attributes:
        moments: the microseconds that the run serves.
        spans: for each, the first and last tick that its frame may have. There are two because a packet
            may hold only a frame's second field, or an order to repeat the picture.
    """

    start: int
    stop: int
    moments: list[float] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)

    def needs(self, packet: av.Packet) -> bool:
        pts = packet.pts or 0
        return any(first <= pts <= last for first, last in self.spans)


class PacketIndex:
    """The timestamps and key frames of a stream, in 16 bytes a frame."""

    def __init__(self, container: Container) -> None:
        self._container = container
        self._positions, self._stamps = array("q"), array("q")
        self._key_positions, self._key_stamps = array("q"), array("q")
        self._count = 0
        self._last = (-(2**63), 0)
        self._reconfigured = False

    def add(self, packet: av.Packet) -> None:
        pts = packet.pts or 0
        shown = self._container.shows_frame(packet)
        if shown:
            self._positions.append(self._count)
            self._stamps.append(pts)
            if pts >= self._last[0]:
                self._last = pts, packet.duration or 0
        if packet.is_keyframe and shown and self._count:
            self._key_positions.append(self._count)
            self._key_stamps.append(pts)
            self._reconfigured |= packet.has_sidedata("new_extradata")
        self._count += 1

    def frames_from(self, origin: int) -> int:
        return max(int(np.count_nonzero(np.asarray(self._stamps) >= origin)), 1)

    def end(self, origin: int) -> int:
        """The tick at which the last frame ends."""
        return max(sum(self._last), origin + 1)

    def stamps_are_display_times(self) -> bool:
        """False if frames may be reordered while their stamps are not."""
        if not self._container.codec.has_b_frames:
            return True
        return self._container.format != "avi" and bool((np.diff(self._stamps) < 0).any())

    def runs(self, moments: np.ndarray, origin: int) -> list[Run] | None:
        """The least to decode for ascending microseconds, or None if nothing can be skipped safely."""
        order = np.argsort(self._stamps, kind="stable")
        stamps = np.asarray(self._stamps)[order]
        targets = (
            np.searchsorted(microseconds((stamps - origin) * self._container.tick), moments, "right") - 1
        )
        if self._reconfigured or targets[0] < 0 or (np.diff(self._key_stamps) < 0).any():
            return None
        # Shuffled stamps sort themselves out only some frames away from where decoding starts and stops.
        margin = 0 if self.stamps_are_display_times() else MOST_REORDERED
        reach = np.maximum.accumulate(np.asarray(self._positions)[order])
        keys = np.searchsorted(self._key_stamps, stamps[np.maximum(targets - margin, 0)], "right")
        runs: list[Run] = []
        for moment, target, key in zip(moments.tolist(), targets.tolist(), keys.tolist(), strict=True):
            start, stop = self._key_positions[key - 1] if key else 0, int(reach[target]) + 1 + margin
            if not runs or start >= runs[-1].stop:
                runs.append(Run(start, stop))
            runs[-1].stop = stop
            runs[-1].moments.append(moment)
            runs[-1].spans.append((int(stamps[max(target - 1, 0)]), int(stamps[target])))
        return runs
