"""A video's sound, carried into a new file."""

from collections.abc import Generator
from fractions import Fraction
from pathlib import Path

import av

from zoo.progress import log
from zoo.video.container import LENIENT_TAGS

_RATE = 48000
_LEAST_GAP = _RATE // 10  # a shorter one is the rounding of timestamps
_LONGEST_GAP = 10 * _RATE  # in a broadcast format, a longer one is a splice, which the pictures leave out


class Soundtrack:
    """Adds the source's sound to `output` as AAC, which every player of MP4 has. Silence adds no track."""

    def __init__(self, source: Path, output: av.container.OutputContainer) -> None:
        self._output, self._frames = output, _frames(source)
        self._next = next(self._frames, None)
        self._stream = output.add_stream("aac", rate=_RATE, layout="stereo") if self._next else None

    def advance(self, seconds: float) -> None:
        """Write the sound up to this second."""
        while self._stream and self._next and (self._next.pts or 0) < seconds * _RATE:
            self._output.mux(self._stream.encode(self._next))
            self._next = next(self._frames, None)

    def flush(self) -> None:
        if self._stream:
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._frames.close()


def _frames(source: Path) -> Generator[av.AudioFrame, None, None]:
    """Stereo frames, timed in samples from the first picture."""
    if source.is_dir():
        return
    try:
        with av.open(f"file:{source}", **LENIENT_TAGS) as file:
            sound, pictures = file.streams.best("audio"), file.streams.best("video")
            if not isinstance(sound, av.AudioStream) or pictures is None:
                return
            origin = float((pictures.start_time or 0) * (pictures.time_base or 0))
            spliced = file.format.flags & av.format.Flags.ts_discont.value
            resampler, clock = av.AudioResampler("fltp", "stereo", _RATE), 0
            for decoded in file.decode(sound):
                due = clock if decoded.time is None else round((decoded.time - origin) * _RATE)
                if due < 0 and not clock:
                    continue
                if (due - clock > _LEAST_GAP or not clock) and not (spliced and due - clock > _LONGEST_GAP):
                    clock = due
                for frame in resampler.resample(decoded):
                    frame.pts, frame.time_base = clock, Fraction(1, _RATE)
                    clock += frame.samples
                    yield frame
    except (av.FFmpegError, ValueError):
        log.warning("Some of the sound of %s cannot be read. The overlay is silent from there on.", source)
