import dataclasses

import numpy as np
import pytest
from scipy.special import log_softmax

import zoo
from tests import toys
from tests.clips import write_video
from tests.footage import rising_disc
from zoo.models import defaults
from zoo.models.defaults import Candidate
from zoo.training import choosing, probe
from zoo.training.linear import LinearProblem

MOTION = Candidate("tsn", {**defaults.CLIPS[1].options, "frames": 4, "size": 64}, below=0.98)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ["xclip", "tsn", "tsn"]),
        ({"plain": False}, ["xclip"]),
        ({"options": {"backbone": "resnet18"}}, ["tsn"]),
        ({"weights": None}, ["tsn"]),
        ({"timed": True}, ["2s-lstm"]),
        ({"model": "c3d"}, ["c3d"]),
    ],
)
def test_what_is_tried(given, expected):
    arguments = {"model": None, "timed": False, "weights": "default", "options": {}, "plain": True, **given}
    assert [candidate.model for candidate in choosing.candidates(**arguments)] == expected


def test_a_version_as_weights_gives_its_own_architecture(colour_records):
    zoo.train(colour_records, "toy-frozen", "first")
    assert zoo.train(colour_records, name="second", weights="first").metrics["architecture"] == "toy-frozen"


@pytest.mark.hub
def test_features_of_motion_are_chosen_where_only_direction_differs(tmp_path, monkeypatch, news):
    monkeypatch.setattr(defaults, "CLIPS", (Candidate("toy-frozen", {}), MOTION, defaults.CLIPS[2]))
    for seed in range(12):
        for turns, direction in enumerate(["up", "left", "down", "right"]):
            write_video(tmp_path / f"in/{direction}/{seed}.mp4", np.rot90(rising_disc(seed), turns, (1, 2)))
    trained = zoo.train(tmp_path / "in", name="moves")
    first, second = trained.version.metrics["training"]["choice"]
    assert (
        first["top1"] < 0.6 and second["top1"] > 0.9 and (first["chosen"], second["chosen"]) == (False, True)
    )
    assert (
        trained.metrics["top1"] == 1
        and "pooling=motion" in news.text.partition("(chosen)")[0].splitlines()[-1]
    )


def test_nothing_more_is_tried_after_a_perfect_first_model(colour_records, monkeypatch):
    monkeypatch.setattr(defaults, "CLIPS", (Candidate("toy-frozen", {}), Candidate("absent", {}, below=0.98)))
    assert zoo.train(colour_records, name="colours").metrics["architecture"] == "toy-frozen"


def test_a_probe_shrinks_towards_its_start():
    rng = np.random.default_rng(0)
    features, start = (
        rng.normal(size=(30, 5)).astype("f"),
        (rng.normal(size=(5, 3)).astype("f"), np.zeros(3, "f")),
    )
    labels = [0, 1, 2] * 10
    problem = LinearProblem(features, labels, 3, start)
    np.testing.assert_allclose(problem.solve(1e4, 100)[0], start[0], atol=1e-3)
    kernel, bias = problem.solve(0.01, 500)
    errors = np.exp(log_softmax(features @ kernel + bias, 1)) - np.eye(3)[labels]
    gradient = (features - features.mean(0)).T @ errors / 30 + 0.01 * 5 * (
        features.var(0) + np.maximum(features.var(0), np.median(features.var(0)))
    )[:, None] * (kernel - start[0])
    np.testing.assert_allclose(gradient, 0, atol=2e-3)


@pytest.mark.parametrize(("shift", "trusted"), [(0, True), (1, False)])
def test_a_misleading_start_is_not_trusted(shift, trusted):
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 3
    hints = 4 * np.eye(3)[labels] + rng.normal(size=(60, 3))
    features = np.hstack([hints, rng.normal(size=(60, 200))]).astype("f")
    first = (np.roll(np.eye(203, 3, dtype="f"), shift, 1), np.zeros(3, "f"))
    folds = [np.arange(60) // 12 == fold for fold in range(5)]
    chosen, _ = probe._choose(zoo.Probe("a", "b", from_start=True), features, labels, first, folds)
    assert chosen["trust"] == trusted


def test_a_later_candidate_that_fails_does_not_lose_the_first(colour_records, monkeypatch, news):
    monkeypatch.setattr(
        defaults, "CLIPS", (Candidate("toy-frozen", {}), defaults.CLIPS[2]._replace(model="absent", below=2))
    )
    assert zoo.train(colour_records, name="colours").metrics["top1"] == 1
    assert "Going on without trying absent" in news.text


def test_a_report_that_cannot_be_written_does_not_fail_the_training(colour_records, zoo_home, news):
    (zoo_home / "reports").touch()
    assert "report" not in zoo.train(colour_records, "toy-frozen", "m").metrics
    assert "There is no report" in news.text


def test_a_start_is_not_validated_on_clips_that_it_learnt(colour_records):
    @zoo.architecture("toy-started")
    def started(classes):
        recipe = zoo.Recipe((zoo.Probe("features", "classifier", from_start=True),))
        return dataclasses.replace(toys.toy_frozen(classes), recipe=recipe)

    first = zoo.train(colour_records, "toy-started", "m").version
    again = zoo.train(colour_records, name="m", weights="m").version
    assert [bool(v.metrics["training"]["stages"][0]["best"]) for v in (first, again)] == [True, False]
    model = zoo.build("toy-started", weights="m")
    assert model.card.temperature == again.card.temperature != 1
    zoo.dataset(colour_records, "train", model)
    assert model.card.temperature == 1
