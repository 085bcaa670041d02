"""Several views of one action, and attention weights."""

import dataclasses
import json

import numpy as np
import pytest

from tests import stand_ins
from tests.clips import write_video
from zoo.cli.main import run
from zoo.errors import ZooError
from zoo.inference import loading
from zoo.inference.predictor import Predictor


def attentive(**spec):
    """Attends to each frame by its brightness."""
    plain = stand_ins.clip(**spec)

    def engine(inputs):
        brightness = inputs["rgb"].mean((2, 3, 4))
        return {**plain.engine(inputs), "attention": brightness / brightness.sum()}

    return Predictor(dataclasses.replace(plain.card, extras=("attention",)), engine)


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(loading, "load", lambda **_: attentive(interval=None))
    monkeypatch.chdir(tmp_path)
    write_video("a.mp4", stand_ins.lit(4, (2, 3)), 20)
    write_video("b.mp4", stand_ins.lit(2, (0, 1)), 20)
    return lambda *arguments: (run(["predict", "--model", "any", *arguments]), *capsys.readouterr())


def test_views_give_the_mean_of_their_probabilities(cli):
    predictor = stand_ins.clip(interval=None)
    light = np.mean([dict(predictor.predict(name))["light"] for name in ("a.mp4", "b.mp4")])
    assert predictor.predict_views(["a.mp4", "b.mp4"]) == [
        ("dark", pytest.approx(1 - light)),
        ("light", pytest.approx(light)),
    ]
    assert predictor.predict_views(["a.mp4"], top_k=1) == predictor.predict("a.mp4", top_k=1)
    assert json.loads(cli("a.mp4", "b.mp4", "--views", "--json", "--top_k", "1")[1]) == {
        "video": ["a.mp4", "b.mp4"],
        "predictions": [{"label": "dark", "score": pytest.approx(1 - light)}],
        "unsure": False,
    }
    assert cli("a.mp4", "absent.mp4", "--views")[:2] == (1, "")


def test_attention_is_given_with_each_frames_second(cli):
    predictor = attentive(interval=None)
    predictions, attention = predictor.predict("a.mp4", attention=True)
    assert predictions == predictor.predict("a.mp4")
    expected = np.c_[[0.5, 1.5, 2.5, 3.5], np.array([20, 20, 230, 20]) / 290]
    np.testing.assert_allclose(attention, expected, atol=0.02)
    assert json.loads(cli("a.mp4", "--attention", "--json")[1])["attention"] == [
        a._asdict() for a in attention
    ]
    assert "attention" not in cli("a.mp4", "--json")[1]
    assert cli("a.mp4", "--attention")[1].splitlines()[3].split()[::3] == ["2.50", "#" * 20]


def test_padding_is_timed_at_the_videos_end(cli):
    _, attention = attentive(interval=1).predict("b.mp4", attention=True)
    assert [each.time for each in attention] == pytest.approx([0.5, 1.5, 2, 2])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: stand_ins.clip().predict("a.mp4", attention=True), "no attention"),
        (lambda: stand_ins.clip().predict_views("a.mp4"), "list of videos"),
        (lambda: stand_ins.clip().predict_views([]), "no video"),
        (lambda: stand_ins.timed().predict_views(["a.mp4"]), "timed"),
    ],
)
def test_mistakes(attempt, message):
    with pytest.raises(ZooError, match=message):
        attempt()
