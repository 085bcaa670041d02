"""Steps of probabilities from a file or a camera."""

import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import takewhile

import numpy as np

from zoo import storage
from zoo.card import ModelCard
from zoo.inference.cropping import Table, person_in
from zoo.inference.engine import Engine
from zoo.inference.events import Step
from zoo.inference.scorers import CHUNKS_PER_CALL, scorer_for
from zoo.inference.threads import merge
from zoo.video.live import Camera, Frame, News
from zoo.video.reading import Playback
from zoo.video.sampler import Draft, Sampler

_LONGEST_HOLD = 0.3  # seconds that a live step waits for others to share its call


def score_file(
    card: ModelCard, engine: Engine, source: storage.PathLike, limit: float = math.inf, boxes: Table = None
) -> Generator[Step, None, None]:
    """Steps that tile a file, or its first `limit` seconds.

    A second thread decodes and converts the frames. Flow is left to this one, which evens out their work.
    """
    scorer = scorer_for(card, engine)
    person = person_in(card, source, boxes)
    playback = Playback(source, card.spec.short_side, card.spec.max_rate, limit=limit, person=person)
    sampler = Sampler(card.inputs, scorer.begin())

    def cut(stop: threading.Event) -> Generator[Draft, None, None]:
        def going(_: object) -> bool:
            return not stop.is_set()

        with closing(iter(playback)) as frames:
            for frame in takewhile(going, frames):
                yield from takewhile(going, sampler.drafts(*frame))
        yield from takewhile(going, sampler.last_drafts(scorer.horizon(playback.duration)))

    held: list[Step] = []  # the last step must be cut or stretched to the video's end
    with closing(merge([([cut], 1)], capacity=2 * CHUNKS_PER_CALL)) as drafts:
        for draft in drafts:
            scorer.add(draft())
            if scorer.pending >= scorer.batch:
                held += scorer.flush()
                yield from held[:-1]
                del held[:-1]
    *steps, last = held + scorer.finish()
    yield from steps
    yield last._replace(end=playback.duration)


def score_camera(
    card: ModelCard, engine: Engine, camera: Camera, stop: threading.Event, duration: float = math.inf
) -> Generator[Step | News, None, None]:
    """Steps and news. Each step is scored at once if the camera's backlog is empty, and else with others."""
    scorer, sampler = scorer_for(card, engine), None
    last_clear = time.monotonic()

    def take(frame: Frame) -> Iterator[Step]:
        nonlocal sampler
        if sampler is None or frame.after_gap:
            yield from scorer.flush()
            sampler = Sampler(card.inputs, scorer.begin(frame.seconds))
        for moment in sampler.push(frame.seconds, frame.picture):
            scorer.add(moment)
            if scorer.pending >= CHUNKS_PER_CALL:
                yield from scorer.flush()

    with closing(camera.read(stop, duration)) as arriving:
        for item in arriving:
            if isinstance(item, Frame):
                yield from take(item)
            if not isinstance(item, Frame) or time.monotonic() - last_clear > _LONGEST_HOLD:
                yield from scorer.flush()
            if not scorer.pending:
                last_clear = time.monotonic()
            if isinstance(item, News):
                yield item
                if item.type == "offline":
                    scorer, sampler = scorer_for(card, engine), None
    yield from scorer.flush()


def warm_up(card: ModelCard, engine: Engine) -> None:
    """An engine's first call is slow enough to make a camera drop frames."""
    scorer = scorer_for(card, engine)
    scorer.add({name: np.zeros(spec.shape[1:], np.uint8) for name, spec in card.inputs.items()})
    scorer.finish()
