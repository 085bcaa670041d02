"""Scores and events from files."""

import dataclasses
import threading
import tracemalloc

import cv2
import numpy as np
import pytest
from scipy.special import softmax

import zoo
from tests import stand_ins
from tests.clips import moving_square, write_video
from tests.stand_ins import FLOW, lit
from zoo.inference.scorers import ChunkScorer
from zoo.video import chunks, sampler
from zoo.video.reading import Playback

LOSSLESS = {"qp": "0"}


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("videos") / "door.mp4", lit(10, (2, 4), (8, 10)), 20)


def table(steps):
    return np.stack([step.probabilities for step in steps])


def spans(events):
    return [(event.type, event.label, event.start, event.end) for event in events]


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("zoo-")]


@pytest.mark.parametrize("frames", [1, 143, 146, 150])
def test_any_number_of_chunks_a_call_equals_the_whole_sequence(tmp_path, frames):
    path = write_video(tmp_path / "a.mp4", moving_square(frames), 30)
    predictor = stand_ins.timed(flow=FLOW)
    count = chunks.chunk_count(zoo.video.probe(path).duration)
    cutter = sampler.Sampler(predictor.card.inputs, chunks.chunk_moments(0, count))
    moments = [each for frame in zoo.video.frames(path) for each in cutter.push(*frame)]
    moments += cutter.finish()
    inputs = {name: each[None] for name, each in sampler.stack(moments).items()}
    whole = softmax(stand_ins.Recurrent()(inputs)["logits"][0], -1)

    steps = list(predictor.scores(path))
    np.testing.assert_allclose(table(steps), whole, rtol=1e-9)
    assert [step.start for step in steps] == [chunk / 4 for chunk in range(count)]
    assert steps[-1].end == pytest.approx(frames / 30, abs=1e-5)
    assert len(predictor.engine.calls) == -(-count // 8)

    scorer, singly = ChunkScorer(predictor.card, predictor.engine), []
    for moment in moments:
        scorer.add(moment)
        singly += scorer.flush()
    np.testing.assert_allclose(table(singly), whole, rtol=1e-9)
    assert dict(predictor.predict(path)) == pytest.approx(
        dict(zip(predictor.classes, whole.mean(0), strict=True))
    )


def test_a_later_frame_never_changes_an_earlier_score(tmp_path):
    frames = moving_square(120)
    changed = np.concatenate([frames[:75], moving_square(45, seed=1)])
    before, after = (
        table(stand_ins.timed(flow=FLOW).scores(write_video(tmp_path / name, each, 30, options=LOSSLESS)))
        for name, each in (("a.mp4", frames), ("b.mp4", changed))
    )
    np.testing.assert_array_equal(before[:10], after[:10])
    assert (before[10:] != after[10:]).all()


@pytest.mark.parametrize("make", [stand_ins.timed, stand_ins.clip])
def test_memory_does_not_grow_with_the_video(tmp_path, make):
    def peak(seconds):
        # Long stills: one frame ends hundreds of moments.
        path = write_video(tmp_path / f"{seconds}.mp4", moving_square(5), times=np.linspace(0, seconds, 5))
        predictor = make()
        engine = predictor.engine
        predictor.engine = lambda inputs: (getattr(engine, "calls", []).clear(), engine(inputs))[1]
        tracemalloc.start()
        try:
            list(predictor.stream(path))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(60) + 100_000 > peak(1200)


@pytest.mark.real
def test_playback_ends_where_probe_says(shared):
    for path in filter(zoo.video.is_video_file, sorted((shared / "data" / "awkward").iterdir())):
        playback = Playback(path, max_rate=30)
        for _ in playback:
            pass
        assert playback.duration == pytest.approx(zoo.video.probe(path).duration, abs=2e-3), path.name


def test_events_match_the_picture(door):
    assert spans(stand_ins.timed().stream(door)) == [
        ("start", "light", 2, None),
        ("end", "light", 2, 4),
        ("start", "light", 8, None),
        ("end", "light", 8, 10),
    ]


def test_options(door):
    predictor = stand_ins.timed()
    assert spans(predictor.stream(door, duration=3))[-1] == ("end", "light", 2, 3)
    assert not list(predictor.stream(door, threshold=0.9999))
    assert not list(predictor.stream(door, only=["other"]))
    assert not list(predictor.stream(door, rule=dataclasses.replace(predictor.card.events, confirm=9)))


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([], {}, "one or more sources"),
        (None, {}, "one or more sources"),
        (-1, {}, "no webcam"),
        (range(65), {}, "at most 64"),
        ("a.mp4", {"threshold": 50}, "threshold is 50"),
        ("a.mp4", {"duration": 0}, "duration is 0"),
        ("a.mp4", {"timeout": float("nan")}, "timeout is nan"),
        ("a.mp4", {"only": "lihgt"}, "Did you mean 'light'"),
    ],
)
def test_bad_arguments_fail_at_the_call(sources, options, message):
    with pytest.raises(zoo.ZooError, match=message):
        stand_ins.timed().stream(sources, **options)


@pytest.mark.parametrize("interval", [0.25, None])
def test_a_window_scores_the_time_around_its_centre(tmp_path, interval):
    levels = np.random.default_rng(0).integers(60, 200, 17)
    for index, level in enumerate(np.repeat(levels, 25)[::4]):  # 25 frames a second; a level each quarter
        cv2.imwrite(str(tmp_path / f"{index}.png"), np.full((16, 16, 3), level, np.uint8))
    steps = list(stand_ins.clip(4, interval, window=1).scores(tmp_path))
    windows = [levels[first : first + 4] for first in (0, 2, 4, 6, 8, 10, 12, 13)]
    expected = softmax([[0, (window.mean() - 128) / 16] for window in windows], -1)
    np.testing.assert_allclose(table(steps), expected)
    edges = [0, 0.75, 1.25, 1.75, 2.25, 2.75, 3.25, 3.75, 4.28]
    assert [step.start for step in steps] == edges[:-1] and [step.end for step in steps] == edges[1:]


@pytest.mark.parametrize("interval", [0.25, None])
def test_a_video_shorter_than_the_window_has_a_score_and_an_event(tmp_path, interval):
    path = write_video(tmp_path / "a.mp4", lit(0.3, (0, 1)), 20)
    predictor = stand_ins.clip(4, interval)
    (step,) = predictor.scores(path)
    assert step.probabilities[1] == pytest.approx(predictor.predict(path)[0].score)
    assert spans(predictor.stream(path)) == [("start", "light", 0, None), ("end", "light", 0, 0.3)]


def test_an_unreadable_file_does_not_stop_the_others(door, tmp_path, news):
    copies = [tmp_path / f"{number}.mp4" for number in range(5)]
    for copy in copies:
        copy.write_bytes(door.read_bytes())
    predictor, events = stand_ins.timed(), []
    with pytest.raises(zoo.ZooError, match="1 of the 6 sources"):
        events.extend(predictor.stream([tmp_path / "absent.mp4", *copies]))
    assert "absent.mp4: no such file" in news.text
    for copy in copies:
        assert spans(each for each in events if each.source == str(copy)) == spans(predictor.stream(door))
    failure, result = predictor.predict_many([tmp_path / "absent.mp4", door])
    assert isinstance(failure, zoo.ZooError) and result == predictor.predict(door)


def test_stopping_ends_open_events_and_closing_ends_threads(tmp_path):
    path = write_video(tmp_path / "a.mkv", lit(0.1, (0, 1)), times=[0, 200_000])
    stop = threading.Event()
    events = stand_ins.timed().stream(path, stop=stop)
    assert next(events).type == "start"
    stop.set()
    (last,) = events
    assert last.type == "end" and last.end < 200_000

    events = stand_ins.timed().stream(path)
    next(events)
    assert our_threads()
    events.close()
    assert not our_threads()


def test_an_engines_error_reaches_the_caller(door):
    predictor = stand_ins.timed()
    predictor.engine = lambda inputs: 1 / 0
    with pytest.raises(ZeroDivisionError):
        list(predictor.stream(door))
    assert not our_threads()
