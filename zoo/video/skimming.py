"""The packets around some moments of a large file, found through the file's own index."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import av

from zoo.video.container import MOST_REORDERED, Container

_SEEKS = 3  # FFmpeg may land on a key frame that is decoded before a tick and shown after it
_NEAR = 2  # seconds that are read rather than jumped


class Unreliable(Exception):
    """Seeking may not give what reading from the start would."""


class Skimmer:
    """Jumps about in a container that `seeks_exactly`. `opening` is the first packet that it gave."""

    def __init__(self, container: Container, opening: av.Packet) -> None:
        self._container, self._opening = container, opening

    def ending(self) -> Iterator[av.Packet]:
        """The packets from the last key frame on."""
        return self._from_key(2**50)

    def around(self, ticks: Iterable[int]) -> Iterator[av.Packet]:
        """The opening packet, then all that ascending ticks need. A key frame follows each gap."""
        last = self._opening
        yield last
        packets: Iterator[av.Packet] = iter(())
        # Once all of these are past a tick, no earlier frame can follow.
        recent = deque([-math.inf], maxlen=MOST_REORDERED + 1)
        for tick in ticks:
            if (tick - recent[-1]) * self._container.tick > _NEAR:
                packets = self._from_key(tick, after=last)
            while min(recent) <= tick and (packet := next(packets, None)) is not None:
                last = packet
                recent.append(packet.pts or 0)
                yield packet

    def _from_key(self, tick: int, after: av.Packet | None = None) -> Iterator[av.Packet]:
        """From a key frame that is shown by `tick`, without those up to `after`, which were given already."""
        given = -1 if after is None else after.pos or 0
        aim = tick
        for _ in range(_SEEKS):
            packets = self._checked(aim)
            key = next(packets, None)
            if key is None or not key.is_keyframe:
                break
            if (key.pts or 0) <= tick and (self._container.shows_frame(key) or (key.pos or 0) <= given):
                return (packet for packet in chain([key], packets) if (packet.pos or 0) > given)
            aim = min(aim, key.dts or aim) - 1
        raise Unreliable

    def _checked(self, aim: int) -> Iterator[av.Packet]:
        try:
            self._container.seek(aim)
        except av.FFmpegError as error:
            raise Unreliable from error
        place = -1
        for packet in self._container.packets(_give_up):
            moved_on = packet.pos is not None and packet.pos > place
            if not moved_on or self._container.spliced or packet.has_sidedata("new_extradata"):
                raise Unreliable
            place = packet.pos or 0
            yield packet


def _give_up(damage: str) -> None:
    raise Unreliable(damage)
