"""Confidence intervals, and how far scores can be believed."""

import numpy as np
import pytest
from scipy import stats

from zoo.card import ModelCard
from zoo.training.intervals import interval
from zoo.training.scores import confidence_scores, full_scores


def wilson(right, count):
    return pytest.approx(list(stats.binomtest(right, count).proportion_ci(method="wilson")))


@pytest.mark.parametrize(("right", "count"), [(0, 1), (1, 1), (0, 9), (7, 10), (30, 30), (870, 1000)])
def test_independent_clips_get_wilsons_interval(right, count):
    correct = np.arange(count) < right
    for groups in (None, [None] * count, list(range(count))):
        assert interval(correct, groups) == wilson(right, count)


def test_copies_of_a_clip_add_nothing():
    groups = np.arange(20).repeat(5).tolist()
    assert interval((np.arange(20) < 15).repeat(5), groups) == wilson(15, 20)
    assert interval([True] * 100, groups) == wilson(20, 20)


def test_groups_never_narrow_the_interval():
    low, high = interval([True, False] * 40, np.arange(40).repeat(2).tolist())
    plain = interval([True, False] * 40)
    assert plain[0] - 0.01 < low <= plain[0] and plain[1] <= high < plain[1] + 0.01


@pytest.mark.parametrize(("count", "size", "accuracy"), [(30, 6, 0.7), (10, 8, 0.9), (3, 36, 0.8)])
def test_grouped_intervals_cover_the_truth_where_plain_ones_do_not(count, size, accuracy):
    random, groups = np.random.default_rng(0), np.arange(count).repeat(size).tolist()
    chances = random.beta(2 * accuracy, 2 * (1 - accuracy), (1000, count)).repeat(size, 1)
    draws = random.random(chances.shape) < chances

    def coverage(groups):
        return np.mean([low <= accuracy <= high for low, high in (interval(each, groups) for each in draws)])

    assert coverage(groups) >= 0.92 and coverage(None) < 0.85


def test_a_rare_class_widens_the_interval_of_the_mean_over_classes():
    random, labels = np.random.default_rng(0), np.repeat([0, 1], [190, 10])
    covered = []
    for _ in range(300):
        said = np.where(random.random(200) < np.array([0.9, 0.6])[labels], labels, 1 - labels)
        low, high = full_scores(np.eye(2)[said], labels.tolist(), "ab")["mean_class_accuracy_interval"]
        covered.append(low <= 0.75 <= high and high - low < 0.55)
    assert np.mean(covered) >= 0.92


def test_every_accuracy_has_its_interval():
    logits, labels = np.eye(2)[[0, 0, 1, 1, 1, 1]], [0, 0, 0, 0, 1, 1]
    scores = full_scores(logits, labels, "ab")
    assert scores["top1_interval"] == wilson(4, 6) and scores["top5_interval"] == wilson(6, 6)
    assert scores["per_class_intervals"] == {"a": wilson(2, 4), "b": wilson(2, 2)}
    grouped = full_scores(logits, labels, "ab", list("xxyyzz"))
    assert grouped["top1_interval"] == wilson(2, 3) and grouped["per_class_intervals"]["b"] == wilson(1, 1)


def test_confidence_scores_match_a_count_by_hand():
    card = ModelCard("any", ("a", "b"), {}, unsure_below=0.7)
    first = np.array([0.55, 0.28, 0.76, 1.0])
    assert confidence_scores(np.c_[first, 1 - first], [1, 1, 1, 0], card) == {
        "unsure": 0.25,
        "top1_when_sure": pytest.approx(2 / 3),
        "top1_when_sure_interval": wilson(2, 3),
        "calibration_error": pytest.approx((0.55 + 2 * (0.74 - 0.5)) / 4),
    }
    assert confidence_scores(np.full((1, 2), 0.5), [0], card)["top1_when_sure"] is None
