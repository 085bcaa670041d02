import numpy as np
import pytest

from tests import stand_ins
from tests.clips import write_video
from zoo.card import EventRule
from zoo.inference.events import Event, EventDetector, Step
from zoo.inference.summary import Tally


@pytest.mark.parametrize(("confirm", "release"), [(1, 1), (1, 5), (4, 1), (2, 3)])
def test_overlapping_events_add_up_as_on_a_timeline(confirm, release):
    rng = np.random.default_rng(0)
    scores = np.repeat(rng.random((200, 3)), rng.integers(1, 6, 200), axis=0)
    detector, tally, events = EventDetector("abc", EventRule(0.7, 0.5, confirm, release)), Tally("x"), []
    for second, row in enumerate([*scores, None]):
        if row is not None:
            tally.watch(Step(second, second + 1, row))
        settled = detector.close() if row is None else detector.update(Step(second, second + 1, row))
        tally.count(settled)
        events += [event for event in settled if event.type == "end"]
    timeline = {label: np.zeros(len(scores), bool) for label in "abc"}
    for event in events:
        timeline[event.label][int(event.start) : int(event.end)] = True

    summary = tally.summary()
    assert (summary.watched, summary.idle) == (len(scores), np.sum(sum(timeline.values()) == 0))
    assert sorted(summary.behaviours) == [
        (label, on.sum(), on.mean(), sum(event.label == label for event in events))
        for label, on in timeline.items()
    ]


def test_time_offline_is_apart_from_time_watched():
    tally = Tally("camera")
    for item in [
        ("offline", 1),
        ("online", 4),
        (4, 6),
        (7, 9),
        ("offline", 9),
        ("online", 20),
        (20, 21),
        ("offline", 21),
    ]:
        if isinstance(item[0], str):
            tally.count([Event(item[0], "camera", None, item[1], None, None)])
        else:
            tally.watch(Step(*item, np.ones(1)))
    assert tally.summary(now=23) == ("summary", "camera", 6, 6, 4 + 11 + 2, ())


def test_each_source_has_its_own_and_only_chosen_labels_count(tmp_path):
    paths = [
        str(write_video(tmp_path / name, stand_ins.lit(6, *spans), 20))
        for name, spans in (("a.mp4", [(1, 2), (3, 5)]), ("b.mp4", []))
    ]
    *events, first, second = stand_ins.timed().stream(paths, summary=True)
    assert len(events) == 4
    assert first == ("summary", paths[0], 6, 3, 0, (("light", 3, 0.5, 2),))
    assert second == ("summary", paths[1], 6, 6, 0, ())
    (only,) = stand_ins.timed().stream(paths[0], only=["other"], summary=True)
    assert only.idle == 6
