"""Choosing the model by labels, and marking doubt."""

import dataclasses
import json

import pytest

from tests import stand_ins
from tests.clips import write_video
from zoo import video
from zoo.cli.main import run
from zoo.inference import loading
from zoo.inference.predictor import Predictor


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    def open_model(model=None, labels=None, **_):
        plain = stand_ins.clip(interval=None)
        classes = tuple(labels.split(",")) if labels else plain.classes
        card = dataclasses.replace(plain.card, classes=classes, unsure_below=0.99 if model == "wary" else 0)
        return Predictor(card, plain.engine)

    monkeypatch.setattr(loading, "load", open_model)
    monkeypatch.chdir(tmp_path)
    write_video("light.mp4", stand_ins.lit(4, (0, 4)), 20)
    write_video("dim.mp4", stand_ins.lit(4, (0, 3)), 20)
    return lambda line: (run(line.split()), *capsys.readouterr())


@pytest.mark.parametrize("command", ["predict", "stream"])
def test_labels_take_the_place_of_a_model(cli, command):
    status, out, _ = cli(f"{command} light.mp4 --labels night,day")
    assert status == 0 and "day " in out
    status, _, err = cli(f"{command} light.mp4")
    assert status == 1 and "--model" in err and "--labels" in err


def test_only_picks_among_the_labels(cli):
    assert cli("stream light.mp4 --labels night,day --only night")[:2] == (0, "")


def test_doubt_is_marked_and_changes_no_label(cli):
    plain, wary = (
        list(map(json.loads, cli(f"predict light.mp4 dim.mp4 --json --model {name}")[1].splitlines()))
        for name in ("plain", "wary")
    )
    assert [line.pop("unsure") for line in plain + wary] == [False, False, False, True] and plain == wary
    lines = cli("predict light.mp4 dim.mp4 --model wary")[1].splitlines()
    assert [line.endswith(" (unsure)") for line in lines] == [False, True]
    for name in ("plain", "wary"):
        cli(f"predict dim.mp4 --model {name} --overlay {name}.mp4")
    plain, wary = ((video.probe(f"{name}.mp4").first_frame < 150).sum() for name in ("plain", "wary"))
    assert wary > 1.3 * plain
