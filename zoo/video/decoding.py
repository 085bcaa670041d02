"""Packets to frames whose timestamps never fall."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import av

from zoo.video.container import MOST_REORDERED, Container


def decode(
    container: Container,
    packets: Iterable[av.Packet],
    report: Callable[[str], None],
    needed: Callable[[av.Packet], bool] | None = None,
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Each frame and its tick. A frame that is not `needed` is skipped if no other depends on it.

    AVI files and raw streams stamp frames in the order they are stored, so frames come out in the right
    order with shuffled stamps. A frame therefore waits while the decoder still owes an earlier stamp, and
    then takes the earliest one. In most files none ever waits.
    """
    codec = container.codec
    owed: set[int] = set()
    waiting: deque[av.VideoFrame] = deque()
    stamps: list[int] = []
    latest = None
    for packet in chain(packets, [None]):
        if packet is not None:
            wanted = needed is None or needed(packet)
            if needed is not None:
                codec.skip_frame = "DEFAULT" if wanted else "NONREF"
            if wanted and container.shows_frame(packet):
                owed.add(packet.pts or 0)
        try:
            decoded = codec.decode(packet)
        except av.FFmpegError:
            report("is damaged")
            decoded = []
        for frame in decoded:
            if frame.is_corrupt:
                report("is damaged")
            stamp = frame.pts if frame.pts is not None else min(owed, default=latest or 0)
            owed.discard(stamp)
            heapq.heappush(stamps, stamp)
            waiting.append(frame)
        while waiting:
            if owed and min(owed) < stamps[0]:
                if packet is not None and len(waiting) <= MOST_REORDERED:
                    break
                owed = {stamp for stamp in owed if stamp >= stamps[0]}
            stamp = heapq.heappop(stamps)
            latest = stamp if latest is None else max(latest, stamp)
            yield latest, waiting.popleft()
