import weakref
from functools import partial
from itertools import count

import cv2
import numpy as np
import pytest

from tests.clips import moving_square
from zoo.card import InputSpec
from zoo.video.flow import FlowEstimator, as_stored
from zoo.video.sampler import Sampler, stack

INPUTS = {"rgb": InputSpec(1, (24, 24)), "flow": InputSpec(1, (24, 24), flow="dis", stack=5)}


@pytest.mark.parametrize("gaps", [(1 / 30,), (1 / 24,), (0.3,), (0.01, 0.04, 0.5)])
def test_moments_equal_those_cut_from_the_whole_video(gaps):
    frames = moving_square(30, 64, 96)
    seconds = np.cumsum([0, *np.random.default_rng(0).choice(gaps, 29)])
    times = [0, 0.02, 0.02, 0.25, 0.5, 0.77, seconds[-1], seconds[-1] + 3]
    estimator = FlowEstimator("dis")
    greys = [estimator.grey(frame) for frame in frames]
    fields = [estimator(None, greys[0], 0)]
    fields += [estimator(greys[i - 1], greys[i], seconds[i] - seconds[i - 1]) for i in range(1, 30)]

    fields = [as_stored(field) for field in fields]

    def square(pictures, time):
        picture = pictures[max(np.sum(seconds <= time + 1e-7) - 1, 0)]
        margin = picture.shape[1] // 6
        return cv2.resize(picture[:, margin:-margin], (24, 24))

    sampler = Sampler(INPUTS, times)
    moments = [each for frame in zip(seconds, frames, strict=True) for each in sampler.push(*frame)]
    found = stack([*moments, *sampler.finish()])
    np.testing.assert_array_equal(found["rgb"], [square(frames, time) for time in times])
    flows = [np.dstack([square(fields, time + step / 24) for step in range(-2, 3)]) for time in times]
    np.testing.assert_array_equal(found["flow"], flows)
    assert found["flow"].std() > 0


def test_only_the_frames_that_are_shown_are_converted():
    converted = []

    def convert(index):
        converted.append(index)
        return np.zeros((32, 32, 3), np.uint8)

    sampler = Sampler({"rgb": INPUTS["rgb"]}, [0.55, 0.56, 2.01])
    for index in range(40):
        list(sampler.push(index / 10, partial(convert, index)))
    assert converted == [5, 20]


def test_it_keeps_only_a_few_frames():
    sampler, alive = Sampler(INPUTS, count(0.1, 2.0)), weakref.WeakValueDictionary()
    for index in range(600):
        alive[index] = pixels = np.zeros((32, 32, 3), np.uint8)
        list(sampler.push(index / 30, pixels))
        assert len(alive) <= 9
