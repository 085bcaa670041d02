"""A network's inputs at chosen moments, cut from frames as they arrive."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from zoo.card import InputSpec
from zoo.video import flow, views
from zoo.video.pixels import Picture
from zoo.video.source import microseconds

# Each input at one moment, as (height, width, channels).
Moment = dict[str, np.ndarray]
# A moment whose frames are converted. Calling it computes the flow, which one other thread may do.
Draft = Callable[[], Moment]


@dataclass
class _Frame:
    seconds: float
    picture: np.ndarray | Picture
    grey: np.ndarray | None = None
    field: np.ndarray | None = None

    def convert(self) -> np.ndarray:
        if callable(self.picture):
            self.picture = self.picture()
        return self.picture


class Sampler:
    """Gives what records would give for ascending `times`. It keeps only the frames that the next needs.

    Pixels and flow are computed only for the frames that some moment shows.
    """

    def __init__(self, inputs: dict[str, InputSpec], times: Iterable[float]) -> None:
        self._inputs, self._times = inputs, iter(times)
        kind = next((spec.flow for spec in inputs.values() if spec.flow), None)
        self._estimator = flow.FlowEstimator(kind) if kind else None
        self._frames: deque[_Frame] = deque()
        self._advance()

    def push(self, seconds: float, pixels: np.ndarray | Picture) -> Iterator[Moment]:
        """Take the next frame, and yield the moments that it shows to be over."""
        return (draft() for draft in self.drafts(seconds, pixels))

    def finish(self, until: float = float("inf")) -> Iterator[Moment]:
        """Yield the moments that are left before `until`. They show the last frame."""
        return (draft() for draft in self.last_drafts(until))

    def drafts(self, seconds: float, pixels: np.ndarray | Picture) -> Iterator[Draft]:
        """Like `push`."""
        now = round(seconds * 1e6)
        while self._frames and self._next is not None and now > self._last_needed:
            yield self._draft()
        self._frames.append(_Frame(seconds, pixels))
        # The frame before the first that is shown gives that one its flow.
        while len(self._frames) > 2 and round(self._frames[2].seconds * 1e6) <= self._first_needed:
            self._frames.popleft()

    def last_drafts(self, until: float) -> Iterator[Draft]:
        """Like `finish`."""
        while self._frames and self._next is not None and self._next < until:
            yield self._draft()

    def _advance(self) -> None:
        self._next = next(self._times, None)
        at = np.array([np.inf if self._next is None else self._next])
        self._needed = {name: microseconds(flow.stack_times(spec, at)) for name, spec in self._inputs.items()}
        self._first_needed = min(times[0] for times in self._needed.values())
        self._last_needed = max(times[-1] for times in self._needed.values())

    def _draft(self) -> Draft:
        frames = list(self._frames)
        starts = microseconds(np.array([frame.seconds for frame in frames]))
        shown: dict[str, list[tuple[_Frame, ...]]] = {}
        for name, spec in self._inputs.items():
            places = np.maximum(np.searchsorted(starts, self._needed[name], "right") - 1, 0).tolist()
            shown[name] = [
                (frames[max(at - 1, 0)], frames[at]) if spec.flow else (frames[at],) for at in places
            ]
            for frame in chain.from_iterable(shown[name]):
                frame.convert()
        self._advance()
        return partial(self._cut, shown)

    def _cut(self, shown: dict[str, list[tuple[_Frame, ...]]]) -> Moment:
        moment = {}
        for name, spec in self._inputs.items():
            pictures = [self._field(*each) if spec.flow else each[0].convert() for each in shown[name]]
            size = shown[name][-1][-1].convert().shape[:2]
            box = views.scale_box(views.centre_box(spec, *size), size, pictures[0].shape[:2])
            moment[name] = np.concatenate(views.crop(pictures, box, spec.size), -1)
        return moment

    def _field(self, before: _Frame, frame: _Frame) -> np.ndarray:
        assert self._estimator
        if frame.field is None:
            for each in (frame, before):
                if each.grey is None:
                    each.grey = self._estimator.grey(each.convert())
            assert frame.grey is not None
            frame.field = flow.as_stored(
                self._estimator(before.grey, frame.grey, frame.seconds - before.seconds)
            )
        return frame.field


def stack(moments: Iterable[Moment]) -> dict[str, np.ndarray]:
    """Moments as one clip."""
    moments = list(moments)
    return {name: np.stack([moment[name] for moment in moments]) for name in moments[0]}
