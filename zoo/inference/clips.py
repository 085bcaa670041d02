"""A video to what a clip model sees of it."""

from typing import NamedTuple

import numpy as np

from zoo import storage, video
from zoo.card import ModelCard
from zoo.inference.cropping import Table, person_in
from zoo.inference.engine import Arrays
from zoo.video import sampler, views
from zoo.video.reading import Playback


class Clip(NamedTuple):
    inputs: Arrays
    times: np.ndarray


def read_clip(card: ModelCard, source: storage.PathLike, boxes: Table) -> Clip:
    spec, person = card.spec, person_in(card, source, boxes)
    times = np.empty(0)

    def choose_times(duration: float) -> np.ndarray:
        nonlocal times
        times = views.shown_times(spec, duration)
        return views.sample_times(spec, duration)

    if card.flow or person:  # both depend on earlier frames
        cutter = sampler.Sampler(card.inputs, choose_times(video.probe(source).duration).tolist())
        arriving = Playback(source, spec.short_side, spec.max_rate, person=person)
        moments = [*(each for frame in arriving for each in cutter.push(*frame)), *cutter.finish()]
        return Clip(sampler.stack(moments), times)
    frames = video.sample(source, choose_times, short_side=spec.short_side)
    return Clip({name: views.crop_centre(frames, each) for name, each in card.inputs.items()}, times)
