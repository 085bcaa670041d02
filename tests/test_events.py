import json
import subprocess
import sys

import numpy as np
import pytest

from zoo import ZooError
from zoo.card import EventRule
from zoo.inference.events import Event, EventDetector, Step

CLASSES = ("background", "a", "b", "c")


def random_case(seed):
    random = np.random.default_rng(seed)
    end, start = sorted(random.integers(1, 8, 2) / 8)
    rule = EventRule(start, end, *random.integers(1, 4, 2).tolist())
    # Eighths often equal a threshold exactly.
    return rule, (random.integers(0, 9, (120, 4)) / 8).astype("float32")


def announce(detector, probabilities, width=1):
    return [detector.update(Step(t, t + width, row)) for t, row in enumerate(probabilities)]


def by_looking_ahead(values, rule):
    """(announced, start, end, score) of each event."""
    t = 0
    while t + rule.confirm <= len(values):
        if min(values[t : t + rule.confirm]) < rule.start:
            t += 1
            continue
        last = t
        while later := [i for i in range(last + 1, len(values))[: rule.release] if values[i] >= rule.end]:
            last = later[0]
        yield t + rule.confirm - 1, t, last + 1, np.mean(values[t : last + 1])
        t = last + rule.release + 1


@pytest.mark.parametrize("seed", range(30))
def test_events_match_a_naive_search(seed):
    rule, probabilities = random_case(seed)
    detector = EventDetector(CLASSES, rule, background=0)
    steps = [*announce(detector, probabilities), detector.close()]
    for number, label in enumerate(CLASSES):
        events = [(t, event) for t, step in enumerate(steps) for event in step if event.label == label]
        expected = list(by_looking_ahead(probabilities[:, number], rule)) if number else []
        assert [event.type for _, event in events] == ["start", "end"] * len(expected)
        for (t, start), (_, end), wanted in zip(events[::2], events[1::2], expected, strict=True):
            assert (t, end.start, end.end, end.score) == pytest.approx(wanted)
            assert (start.start, start.end) == (end.start, None)
            assert start.score == pytest.approx(probabilities[wanted[1] : t + 1, number].mean())


@pytest.mark.parametrize("seed", range(10))
def test_the_future_changes_nothing_and_closing_forgets_the_past(seed):
    rule, probabilities = random_case(seed)
    detector = EventDetector(CLASSES, rule)
    whole = announce(detector, probabilities)
    detector.close()
    assert detector.close() == []
    probabilities[60:] = 1
    assert announce(detector, probabilities)[:60] == whole[:60]


def test_overlapping_windows_make_no_overlapping_events():
    detector = EventDetector(["a"], EventRule(0.5, 0.5, 1, 1))
    steps = [*announce(detector, np.random.default_rng(0).random((100, 1)), width=5), detector.close()]
    times = [t for step in steps for event in step if event.type == "end" for t in (event.start, event.end)]
    assert len(times) > 20
    assert times == sorted(times)


def test_events_hold_plain_values():
    detector = EventDetector(["a"], EventRule(), "door")
    events = announce(detector, np.float32([[0.5], [1], [0]]))[1] + detector.close()
    assert events == [Event("start", "door", "a", 0, None, 0.75), Event("end", "door", "a", 0, 2, 0.75)]
    assert {type(value) for event in events for value in event} == {str, float, type(None)}
    assert json.loads(json.dumps(events[1]._asdict()))["time"] is None


@pytest.mark.parametrize("rule", [EventRule(0.2, 0.3), EventRule(50), EventRule(confirm=0)])
def test_an_impossible_rule_is_an_error(rule):
    with pytest.raises(ZooError, match="cannot make events"):
        EventDetector(CLASSES, rule)


@pytest.mark.parametrize("row", [[0.5, 0.5], [0, np.nan, 0, 0]])
def test_broken_probabilities_are_an_error(row):
    with pytest.raises(ZooError, match="one finite probability"):
        EventDetector(CLASSES, EventRule()).update(Step(0, 1, np.array(row)))


def test_events_need_no_keras():
    code = "import sys, zoo.inference.events; assert not {'keras', 'tensorflow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
