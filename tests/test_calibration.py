"""The temperature and the `unsure` threshold, from their fit to every way of predicting."""

import dataclasses
import json

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

import zoo
from tests import stand_ins, toys  # noqa: F401
from tests.clips import write_video
from zoo.card import ModelCard
from zoo.training import checkpoint, runner
from zoo.training.calibration import choose_unsure_below, fit_temperature


def sampled(count, temperature):
    """Logits, and labels that are drawn from their softmax at this temperature."""
    random = np.random.default_rng(0)
    true = random.normal(0, 2, (count, 3))
    return true * temperature, (true + random.gumbel(size=true.shape)).argmax(1)


@pytest.mark.parametrize("temperature", [0.2, 1, 5])
def test_the_true_temperature_is_found(temperature):
    assert fit_temperature(*sampled(5000, temperature)) == pytest.approx(temperature, rel=0.06)


@pytest.mark.parametrize("count", [1, 4, 50])
def test_right_answers_vouch_for_only_as_much_as_their_number_allows(count):
    logits = np.tile([3.0, 0], (count, 1))
    temperature = fit_temperature(logits, np.zeros(count, int))
    assert softmax(logits[0] / temperature)[0] == pytest.approx((count + 1) / (count + 2), abs=0.002)


def test_logits_that_say_nothing_or_are_all_wrong_give_no_confidence():
    labels = np.zeros(5, int)
    assert fit_temperature(np.zeros((5, 3)), labels) == fit_temperature(np.ones((5, 1)), labels) == 1
    assert softmax(np.array([0, 3]) / fit_temperature(np.tile([0, 3], (5, 1)), labels)).max() < 0.52


@pytest.mark.parametrize(("wrong", "expected"), [(0, 0.6), (1, 0.6), (5, 0.71), (20, 0.9)])
def test_the_threshold_is_the_lowest_that_leaves_nine_in_ten_right(wrong, expected):
    best = np.repeat([0.705, 0.95], [5, 15])
    assert choose_unsure_below(np.c_[best, 1 - best], (np.arange(20) < wrong).astype(int)) == expected


def test_old_cards_open_uncalibrated_and_bad_values_are_refused(tmp_path):
    data, path = stand_ins.clip().card.to_json(), tmp_path / "card.json"
    del data["temperature"], data["unsure_below"]
    path.write_text(json.dumps(data))
    np.testing.assert_allclose(ModelCard.read(path).probabilities(np.log([1, 3])), [0.25, 0.75])
    for change in ({"temperature": 0}, {"temperature": "hot"}, {"unsure_below": 60}):
        path.write_text(json.dumps(data | change))
        with pytest.raises(zoo.ZooError, match=r"card\.json"):
            ModelCard.read(path)


@pytest.mark.parametrize(("threshold", "unsure"), [(0.7, False), (0.8, True)])
def test_every_way_of_predicting_is_calibrated(tmp_path, threshold, unsure):
    card = dataclasses.replace(stand_ins.clip().card, temperature=2, unsure_below=threshold)
    predictor = zoo.Predictor(card, lambda _: {"logits": np.log([[1, 9]])})
    path = write_video(tmp_path / "a.mp4", stand_ins.lit(2, (0, 1)), 20)
    answers = [predictor.predict(path), *predictor.predict_many([path]), predictor.predict_views([path] * 2)]
    for answer in answers:
        assert answer == [("light", pytest.approx(0.75)), ("dark", pytest.approx(0.25))]
        assert answer.unsure is unsure
    np.testing.assert_allclose(next(predictor.scores(path)).probabilities, [0.25, 0.75])


def test_training_calibrates_on_the_last_stages_held_out_logits(colour_records, monkeypatch):
    logits, labels = sampled(2000, 4)
    run_probe = runner.run_probe

    def probe(stage, job):
        held_out = {"logits": logits.tolist(), "labels": labels.tolist()} if job.validation else {}
        return dataclasses.replace(run_probe(stage, job), held_out=held_out)

    monkeypatch.setattr(runner, "run_probe", probe)
    version = zoo.train(colour_records, "toy-frozen", "m", refit=True).version
    assert version.card.temperature == pytest.approx(4, rel=0.1)
    assert not any("held_out" in stage for stage in version.metrics["training"]["stages"])

    serve = tf.saved_model.load(str(version.path)).signatures["serving_default"]
    (name,) = version.card.inputs
    clip = np.full((1, *version.card.spec.shape), (200, 40, 40), np.uint8)
    outputs = serve(**{name: tf.constant(clip)})
    raw = zoo.build("toy-frozen", weights="m")(clip)
    np.testing.assert_allclose(outputs["logits"], raw, atol=1e-3)
    np.testing.assert_allclose(
        outputs["probabilities"], softmax(raw / version.card.temperature, 1), atol=1e-4
    )


def test_a_run_cut_off_in_its_refit_keeps_its_calibration(colour_records, monkeypatch, news):
    def train():
        return zoo.train(colour_records, "toy", "m", epochs=2, refit=True).version.card

    monkeypatch.setattr(checkpoint, "_OVERHEAD", float("inf"))
    whole, save = train(), runner.Run._save

    def save_and_stop(run, state, arrays):
        save(run, state, arrays)
        if run.outcomes:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner.Run, "_save", save_and_stop)
        train()
    news.clear()
    assert train() == whole and whole.temperature != 1
    assert "Resuming" in news.text and "Calibrated" not in news.text
