"""Opening a video file, and reading its packets on one unbroken clock."""

import contextlib
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import av

from zoo.video.pixels import MAX_PIXELS, check_size, thread_count
from zoo.video.source import not_a_video

# Only formats that hold their own pictures. Others follow playlists to more files, or draw text as video.
_FORMATS = (
    "apng,asf,av1,avi,dhav,dv,flv,gif,h263,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,"
    "mpegvideo,mpjpeg,mxf,nut,obu,ogg,rm,swf,vc1,vvc,wtv,yuv4mpegpipe"
)
# Before version 19, PyAV refuses files with invalid tags, such as HMDB51's.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_DEFAULT_RATE = 25
_LONGEST_GAP = 10  # seconds; in a broadcast format, a longer one is a splice and not a pause
MOST_REORDERED = 17  # how far a codec can move a frame between decoding and display


class Container:
    """The main video stream of a file.

    Attributes:
        tick: the seconds in one unit of the packets' timestamps.
        reached: the tick at which the packets that were read so far end.
        spliced: whether `packets` has had to mend a jump in those.
    """

    def __init__(self, path: Path, threads: int | None) -> None:
        try:
            # No `options` here: with them, PyAV 17 crashes on a file whose streams are not in its header.
            self._file = av.open(
                f"file:{path}",
                container_options={"format_whitelist": _FORMATS},
                **LENIENT_TAGS,
            )
        except OSError as error:
            raise not_a_video(path, str(error.strerror).lower()) from error
        except av.FFmpegError as error:
            raise not_a_video(path, _why_unopened(path)) from error
        try:
            self._stream = self._main_stream(path)
            self.codec = self._stream.codec_context
            check_size(path, self.codec.width, self.codec.height)
        except BaseException:
            self.close()
            raise
        self.codec.options = {"max_pixels": str(MAX_PIXELS)}  # the size may change mid-file
        self.codec.thread_type = "AUTO"
        self.codec.thread_count = thread_count(threads, self.codec.width, self.codec.height)
        self.format = self._file.format.name
        self.pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
        self.tick = float(self._stream.time_base or 1 / _DEFAULT_RATE)
        self._step = max(round(1 / float(self._stream.guessed_rate or _DEFAULT_RATE) / self.tick), 1)
        self._is_mpeg4 = self.codec.name == "mpeg4"
        self.reached, self.spliced = 0, False

    def close(self) -> None:
        self._file.close()

    def seeks_exactly(self) -> bool:
        """Whether the file lists its key frames, and stamps each packet without regard to those before."""
        if not self.format.startswith(("mov", "matroska")):
            return False
        # An edit list can join parts whose stamps overlap.
        stamps = (entry.timestamp for entry in self._stream.index_entries)
        return all(earlier <= later for earlier, later in pairwise(stamps))

    def seek(self, tick: int) -> None:
        """Make the next call of `packets` start at a key frame, about the last one up to this tick."""
        self._file.seek(tick, stream=self._stream)

    def shows_frame(self, packet: av.Packet) -> bool:
        """False for what an edit list cuts, and for the single byte that Xvid writes as filler."""
        return not (packet.is_discard or (self._is_mpeg4 and packet.size == 1))

    def packets(self, report: Callable[[str], None]) -> Iterator[av.Packet]:
        """Packets in decoding order, each with a `pts` and a `duration`. Damage goes to `report`."""
        broadcast = bool(self._file.format.flags & av.format.Flags.ts_discont.value)
        most_back = 0 if broadcast else max(1 / self.tick, MOST_REORDERED * self._step)
        most_ahead = _LONGEST_GAP / self.tick if broadcast else float("inf")
        offset = count = 0
        end = last_dts = None
        for packet in self._demux(report):
            pts, dts = packet.pts, packet.dts
            if pts is None:
                pts = max(0 if dts is None else dts + offset, end or 0)
            else:
                jump = 0 if dts is None or last_dts is None else dts - last_dts
                if end is not None and not -most_back <= jump <= most_ahead:
                    offset, self.spliced = end - pts, True
                pts += offset
            last_dts = last_dts if dts is None else dts
            duration = max(packet.duration or 0, 0) or self._step
            packet.pts, packet.duration = pts, duration
            self.reached = end = pts + duration if end is None else max(end, pts + duration)
            count += 1
            yield packet
        if end is not None and (self._promised_end(count) - end) > max(3 * self._step, 0.1 / self.tick):
            # An AVI file's index comes last, so with a whole one the frames were lost somewhere inside.
            indexed = self.format == "avi" and sum(1 for _ in self._stream.index_entries) > count + 1
            report("ends early" if indexed else "is cut short")

    def _demux(self, report: Callable[[str], None]) -> Iterator[av.Packet]:
        torn = None  # decoded only if more follows: the last packet of a cut file is of no use
        try:
            for packet in self._file.demux(self._stream):
                if not packet.size:
                    continue
                if torn is not None:
                    report("is damaged")
                    yield torn
                    torn = None
                if packet.is_corrupt:
                    torn = packet
                else:
                    yield packet
        except av.FFmpegError:
            report("is damaged")
        except IndexError:  # PyAV's answer, at the end, to a stream that appeared mid-file
            pass
        if torn is not None:
            report("is cut short")

    def _promised_end(self, packets: int) -> float:
        """The tick at which the header says that the pictures end. It serves only to notice a cut."""
        stream = self._stream
        if self.format == "avi":
            return stream.frames if stream.frames < 2**30 else 0  # the mark of an unfinished header
        if packets < stream.frames:
            return (stream.start_time or 0) + (stream.duration or 0)
        if self.format.startswith("matroska"):
            if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
                return (int(tag[1]) * 3600 + int(tag[2]) * 60 + float(tag[3])) / self.tick
            if len(self._file.streams) == 1:
                return (self._file.duration or 0) / av.time_base / self.tick
        return 0

    def _main_stream(self, path: Path) -> av.VideoStream:
        cover = av.stream.Disposition.attached_pic
        moving = [stream for stream in self._file.streams.video if not stream.disposition & cover]
        if not moving:
            raise not_a_video(path, "it has no video track")
        best = self._file.streams.best("video")
        stream = next((stream for stream in moving if stream is best), moving[0])
        if stream.codec_context is None:
            raise not_a_video(path, "its header is damaged, or FFmpeg has no decoder for its codec")
        return stream


def _why_unopened(path: Path) -> str:
    with contextlib.suppress(OSError), path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp":
            return "its index is missing or damaged, as when a recording or a copy is cut short"
    return "it is not a video, or its header is damaged"
