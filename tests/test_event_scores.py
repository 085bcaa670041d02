import numpy as np
import pytest

from zoo import ZooError
from zoo.card import EventRule
from zoo.converters.listing import Span
from zoo.inference.events import EventDetector, Step
from zoo.training.event_scores import TimedScores, event_scores, tally
from zoo.training.thresholds import choose_clip_rule, choose_rule

CLASSES = ("background", "a", "b")


def video(alarms, spans, seconds=360, level=0.9):
    probabilities = np.zeros((seconds * 4, 3), "float32")
    for label, start, end in alarms:
        probabilities[int(start * 4) : int(end * 4), CLASSES.index(label)] = level
    probabilities[:, 0] = 1 - probabilities.sum(1)
    return TimedScores(probabilities, [Span(*span) for span in spans])


@pytest.mark.parametrize(
    ("alarms", "spans", "expected"),
    [
        pytest.param(
            [("a", 11, 20)], [("a", 10, 20), ("b", 30, 40)], (2, 0.5, 0, 1.5), id="found and missed"
        ),
        pytest.param([("b", 10, 20)], [("a", 10, 20)], (1, 0, 10, None), id="wrong class"),
        pytest.param([("a", 9, 20)], [("a", 10, 20)], (1, 1, 0, 0), id="a little early"),
        pytest.param([("a", 5, 50)], [("a", 10, 50)], (1, 0, 10, None), id="far too early"),
        pytest.param([("a", 20, 21)], [("a", 10, 20)], (1, 0, 10, None), id="after the end"),
        pytest.param([("a", 10, 360)], [("a", 10, 20)], (1, 0, 10, None), id="endless"),
        pytest.param([("a", 0, 360)], [("a", 0, 99), ("a", 100, 360)], (2, 0.5, 0, 0.5), id="one find each"),
        pytest.param([("a", t, t + 1) for t in (10, 12, 14)], [("a", 10, 20)], (1, 1, 20, 0.5), id="flicker"),
        pytest.param([("a", 5, 9)], [("a", 5, 6), ("a", 6, 9), ("a", 7, 8)], (1, 1, 0, 0.5), id="touching"),
        pytest.param([("a", 9, 20), ("a", 200, 201)], [(None, 10, 190)], (0, None, 20, None), id="ambiguous"),
        pytest.param([("a", 10, 30)], [(None, 5, 20), ("a", 20, 30)], (1, 1, 0, 0), id="ambiguous lead-in"),
        pytest.param([("a", 6, 8)], [(None, 0.1, 9.3), ("a", 6, 8)], (0, None, 0, None), id="hidden event"),
        pytest.param([], [("a", 400, 410)], (0, None, 0, None), id="past the end"),
    ],
)
def test_matching(alarms, spans, expected):
    scores = event_scores([video(alarms, spans)], CLASSES, EventRule())
    assert scores == dict(
        zip(("events", "events_found", "false_alarms_per_hour", "delay"), expected, strict=True)
    )


def test_nothing_to_measure():
    for videos in ([], [video([], [], seconds=0)]):
        assert list(event_scores(videos, CLASSES, EventRule()).values()) == [0, None, None, None]
        assert choose_rule(videos, CLASSES) == EventRule()


@pytest.mark.parametrize("seed", range(5))
def test_alarms_are_the_events_of_a_stream(seed):
    probabilities = np.random.default_rng(seed).random((400, 3)).astype("float32")
    rules = [EventRule(), EventRule(0.7, 0.6, 1, 3), EventRule(0.4, 0.4, 3, 1)]
    for number, rule in enumerate(rules):
        detector = EventDetector(CLASSES, rule, background=0)
        steps = [Step(t / 4, (t + 1) / 4, row) for t, row in enumerate(probabilities)]
        events = [event for step in steps for event in detector.update(step)] + detector.close()
        spans = [Span(event.label, event.start, event.end) for event in events if event.type == "end"]
        counts = tally([TimedScores(probabilities, spans)], CLASSES, rules)
        assert (counts.events, counts.false_alarms[number]) == (len(spans), 0)
        assert counts.delays[counts.finders == number].tolist() == [rule.confirm / 4] * len(spans)


def test_bad_videos_are_errors():
    with pytest.raises(ZooError, match="lacks: c"):
        event_scores([video([], [("c", 0, 1)])], CLASSES, EventRule())
    with pytest.raises(ZooError, match="finite"):
        choose_rule([video([("a", 0, 1)], [], level=np.nan)], CLASSES)


def test_the_default_stays_unless_another_rule_is_better():
    spans = [("a", 10, 20), ("b", 50, 60)]
    for alarms, truth in [(spans, spans), (spans, []), ([], spans)]:
        assert choose_rule([video(alarms, truth)], CLASSES) == EventRule()


def test_overlapping_actions_lower_the_start():
    spans = [("a", 10, 20), ("b", 10, 20)]
    videos = [video(spans, spans, level=0.35)]
    rule = choose_rule(videos, CLASSES)
    assert rule.start == 0.2  # 0.3 finds them too, but at the plateau's edge
    assert event_scores(videos, CLASSES, rule)["events_found"] == 1


def test_a_chosen_rule_beats_the_default_on_other_noisy_videos():
    def noisy(seed):
        spans = [("ab"[t // 30 % 2], t, t + 8) for t in range(10, 350, 30)]
        clean = video(spans, spans, level=0.6)
        noise = np.random.default_rng(seed).normal(0, 0.25, clean.probabilities.shape)
        return TimedScores(np.clip(clean.probabilities + noise, 0, 1), clean.spans)

    rule = choose_rule([noisy(0), noisy(1)], CLASSES)
    default, chosen = (event_scores([noisy(2), noisy(3)], CLASSES, each) for each in (EventRule(), rule))
    assert chosen["events_found"] >= 0.95
    assert chosen["false_alarms_per_hour"] < default["false_alarms_per_hour"] / 3


def clips(classes, right, wrong):
    """Forty clips that are called rightly with one confidence, and twenty wrongly with another."""
    labels = np.arange(60) % classes
    confidence = np.repeat([right, wrong], [40, 20])[:, None]
    called = np.eye(classes)[(labels + (np.arange(60) >= 40)) % classes]
    return called * confidence + (1 - called) * (1 - confidence) / (classes - 1), labels


@pytest.mark.parametrize(("classes", "right", "wrong"), [(2, 0.8, 0.7), (10, 0.7, 0.5), (400, 0.4, 0.3)])
def test_a_clip_rule_separates_right_calls_from_wrong(classes, right, wrong):
    rule = choose_clip_rule(*clips(classes, right, wrong))
    assert wrong < rule.start <= right
    assert 1 / classes < rule.end <= rule.start
    assert rule.end >= min(rule.start, 1 - rule.start)


def test_a_clip_rule_is_neither_near_chance_nor_out_of_reach():
    assert choose_clip_rule(*clips(2, 0.52, 0.51)).start == 0.75
    assert choose_clip_rule(np.zeros((0, 2)), []).start == 0.75
    assert choose_clip_rule(*clips(5, 0.999, 0.3)).start == 0.85
    with pytest.raises(ZooError, match="labels from 0 to 1"):
        choose_clip_rule(np.eye(2), [0, 2])
