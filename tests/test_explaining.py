"""Which frames and regions decided."""

import json

import numpy as np
import pytest
from PIL import Image

from tests import stand_ins
from tests.clips import write_video
from zoo.card import InputSpec, ModelCard
from zoo.cli.main import run
from zoo.inference import loading
from zoo.inference.predictor import Predictor
from zoo.pictures.explaining import explain
from zoo.pictures.occlusion import MOST_CALLS


class Watcher:
    """Says `seen` by the brightness of some `(frame, row, column, strength)` cells, and no others."""

    def __init__(self, *spots):
        self.spots, self.calls = spots, 0

    def __call__(self, inputs):
        self.calls += 1
        (clip,) = inputs["x"]
        cells = clip.reshape(len(clip), 4, 8, 4, 8, -1).mean((2, 4, 5))
        return {"logits": np.array([[0, sum(cells[spot[:3]] * spot[3] for spot in self.spots)]])}


def watching(*spots, frames=8, **spec):
    card = ModelCard("any", ("unseen", "seen"), {"x": InputSpec(frames, (32, 32), **spec)})
    return Predictor(card, Watcher(*spots))


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(loading, "load", lambda **_: watching((5, 0, 3, 1)))
    monkeypatch.chdir(tmp_path)
    write_video("a.mp4", stand_ins.lit(4, (0, 4)), 20)
    return lambda line: (run(["predict", "--model=any", *line.split()]), *capsys.readouterr())


def test_it_finds_each_frames_own_corner_although_the_score_is_saturated(cli):
    evidence = explain(watching((1, 0, 3, 3), (6, 3, 0, 1)), "a.mp4")
    expected = np.zeros((8, 4, 4))
    expected[1, 0, 3], expected[6, 3, 0] = 0.75, 0.25
    assert evidence.label == "seen" and evidence.picture is None
    np.testing.assert_allclose(evidence.heat, expected, atol=1e-6)
    np.testing.assert_allclose(
        evidence.frames, np.c_[np.arange(8) / 2 + 0.25, expected.sum((1, 2))], atol=1e-6
    )


def test_another_label_has_other_evidence(cli):
    evidence = explain(watching((1, 0, 3, 3), (6, 3, 0, -1)), "a.mp4", label="unseen")
    assert evidence.heat[6, 3, 0] == pytest.approx(1)


def test_long_clips_take_no_more_calls(cli):
    model = watching(*((frame, 1, 2, 1 + (frame == 41)) for frame in range(64)), frames=64)
    evidence = explain(model, "a.mp4")
    assert model.engine.calls == MOST_CALLS == 49
    assert max(evidence.frames, key=lambda frame: frame.weight) == pytest.approx((42.5 / 16, 5 / 65))


def test_a_model_that_looks_nowhere_gets_no_heat(cli):
    evidence = explain(watching(flow="dis", stack=2), "a.mp4", "why.jpg")
    assert not evidence.heat.any() and not any(weight for _, weight in evidence.frames)
    assert np.ptp(np.asarray(Image.open("why.jpg")).astype(int), axis=2).max() < 4


def test_the_picture_is_coloured_in_that_frames_corner(cli, tmp_path):
    status, out, _ = cli("a.mp4 --explain --json")
    explanation = json.loads(out)["explanation"]
    assert status == 0 and explanation["picture"] == str(tmp_path / "a.explained.png")
    assert explanation["frames"][5] == {"time": 2.75, "weight": 1}
    sheet = np.asarray(Image.open(explanation["picture"])).astype(int)
    frames = sheet[..., 0] > 200
    rows, columns = (frames.mean(axis) > 0.6 for axis in (1, 0))
    tiles = (np.ptp(sheet, axis=2) > 100)[rows][:, columns]
    height, width = tiles.shape
    where = np.mean(np.nonzero(tiles), 1) / (height / 2, width / 4)
    np.testing.assert_allclose(where, (1 + 1 / 8, 1 + 7 / 8), atol=0.08)
    assert "2.75 s  100.0%  ####" in cli("a.mp4 --explain")[1]


def test_videos_of_one_name_get_a_picture_each(cli, tmp_path):
    write_video("more/a.mp4", stand_ins.lit(1), 20)
    status, out, err = cli("a.mp4 absent.mp4 more/a.mp4 --explain")
    assert status == 1 and out.count("What spoke") == 2 and "1 of the 3" in err
    assert {path.name for path in tmp_path.glob("*.png")} == {"a.explained.png", "a.explained-2.png"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.mp4 --explain_to frames/1.png", "did not draw"),
        ("frames --explain_to frames/2.png", "become a frame"),
        ("a.mp4 --explain_to why.gif", "end in .png"),
        ("a.mp4 frames --explain_to why.png", "one picture"),
        ("a.mp4 frames --explain --views", "--views"),
    ],
)
def test_mistakes_harm_no_file(cli, tmp_path, line, message):
    (tmp_path / "frames").mkdir()
    Image.new("RGB", (8, 8)).save("frames/1.png")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    status, out, err = cli(line)
    assert status == 1 and not out and message in err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_timed_model_is_sent_to_the_overlay(cli, monkeypatch):
    monkeypatch.setattr(loading, "load", lambda **_: stand_ins.timed())
    status, out, err = cli("a.mp4 --explain")
    assert status == 1 and not out and "is timed" in err and "--overlay" in err
