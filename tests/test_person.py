"""The person crop, from frames through records and the card to prediction."""

import dataclasses
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import zoo
from tests import stand_ins
from tests.clips import write_video
from tests.test_motion import comes_in, draw
from zoo.card import ModelCard
from zoo.inference.predictor import Predictor
from zoo.records import pipeline
from zoo.records.sources import records_or_conversion
from zoo.training.matching import check_data, match_records

LOSSLESS = {"pix_fmt": "yuv444p", "options": {"qp": "0", "preset": "ultrafast"}}


def walking(seconds=8, rate=10):
    return [draw(comes_in(number / rate)).astype(np.uint8) for number in range(seconds * rate)]


def recording(person, interval=None):
    """A predictor, and the clips that its engine was given."""
    clips = []

    def engine(inputs):
        clips.append(inputs["frames"][0])
        return {"logits": np.zeros((1, 2))}

    spec = zoo.InputSpec(8, (32, 32), interval, short_side=48, person=person)
    return Predictor(ModelCard("any", ("a", "b"), {"frames": spec}, window=8), engine), clips


@pytest.fixture
def videos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("in/a/one.mp4", walking(), 10, **LOSSLESS)
    write_video("in/b/two.mp4", walking()[::-1], 10, **LOSSLESS)
    rows = [
        "video,frame,x,y,width,height",
        "one.mp4,0,0,50,12,32",
        "one.mp4,40,90,50,12,32",
        "two.mp4,0,9,9,9,9",
    ]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    return tmp_path / "in"


@pytest.mark.parametrize("region", ["960,540,32,64", f"0.5,0.5,{32 / 1920},{64 / 1080}"])
def test_a_region_keeps_its_detail_and_its_shape(tmp_path, region):
    frame = np.zeros((1080, 1920, 3), np.uint8)
    frame[540:604, 960:992] = np.random.default_rng(0).integers(0, 256, (64, 32, 1))
    path = write_video(tmp_path / "a.mp4", [frame], **LOSSLESS)
    ((_, square),) = zoo.video.frames(path, short_side=64, person=region)
    np.testing.assert_allclose(square, np.pad(frame[540:604, 960:992], [(0, 0), (16, 16), (0, 0)]), atol=3)


def test_boxes_go_by_the_files_own_frame_numbers(videos):
    records = zoo.convert(videos, "out", person="boxes.csv", max_rate=2, short_side=48)
    clip = next(clip for clip in records.index if clip.label == "a")
    spec = zoo.InputSpec(8, (48, 48))
    look = pipeline.centre_looks([clip], spec)
    (batch,) = pipeline.batches(look, {"frames": spec}, 1)
    np.testing.assert_allclose(batch["frames"][0, 6, 6:42, 19:29].mean((0, 1)), (30, 40, 90), atol=6)


@pytest.mark.parametrize("person", ["motion", "0.4,0.3,0.3,0.6", "boxes.csv"])
def test_records_predictions_and_streams_crop_alike(videos, person):
    records = zoo.convert(videos, "out", person=person, short_side=48, quality=100)
    assert {(clip.height, clip.width) for clip in records.index} == {(48, 48)}
    predictor, seen = recording(None)
    match_records(predictor, records)
    assert predictor.card.person == person.removesuffix(".csv")
    assert ModelCard.from_json(predictor.card.to_json()) == predictor.card

    path, options = videos / "a/one.mp4", {"boxes": person} if person == "boxes.csv" else {}
    predictor.predict(path, **options)
    predictor.predict_views([path], **options)
    list(predictor.scores(path, **options))
    list(predictor.stream(path, **options))
    np.testing.assert_array_equal(seen, [seen[0]] * 4)
    looks = pipeline.centre_looks([c for c in records.index if c.label == "a"], predictor.card.spec)
    (stored,) = pipeline.batches(looks, predictor.card.inputs, 1)
    assert np.abs(stored["frames"][0].astype(int) - seen[0]).mean() < 2
    assert np.abs(recording(None)[0].read(path)["frames"].astype(int) - seen[0]).mean() > 10


def test_a_camera_is_cropped_too(monkeypatch):
    frame = np.zeros((48, 64, 3), np.uint8)
    frame[:16, :16] = 230
    webcam = SimpleNamespace(read=lambda: time.sleep(0.05) or (True, frame), release=lambda: None)
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: webcam)
    predictor = stand_ins.timed(rgb=dataclasses.replace(stand_ins.RGB, person="0,0,16,16"))
    stop, seen = threading.Event(), []
    for item in predictor.stream(0, duration=60, stop=stop, summary=True):
        seen.append(item)
        if item.type == "start":
            stop.set()
    assert [(each.label, each.share) for each in seen[-1].behaviours] == [("light", pytest.approx(1))]


def test_an_edited_table_is_converted_again(videos, tmp_path):
    before = zoo.convert(videos, "out", person="boxes.csv")
    table = tmp_path / "boxes.csv"
    table.write_text(table.read_text().replace("9,9,9,9", "20,20,9,9"))
    after = zoo.convert(videos, "out", person="boxes.csv")
    digests = [{clip.label: clip.digest for clip in records.index} for records in (before, after)]
    assert digests[0]["a"] == digests[1]["a"] and digests[0]["b"] != digests[1]["b"]


def test_data_must_be_cropped_as_the_card_says(videos):
    plain, cropped = recording(None)[0].card, recording("motion")[0].card
    check_data(cropped, records_or_conversion(videos, cropped), same_flow=True)
    with pytest.raises(zoo.ZooError, match="--person motion"):
        check_data(cropped, zoo.convert(videos, "plain"))
    with pytest.raises(zoo.ZooError, match="--person none"):
        zoo.evaluate(Predictor(plain, None), zoo.convert(videos, "out", person=(0, 0, 0.5, 0.5)))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: zoo.convert("in", "out", person="moton"), "not a file"),
        (lambda: zoo.convert("in", "out", person="1,2,3"), "four numbers"),
        (lambda: zoo.convert("in", "out", person="0,0,nan,9"), "four numbers"),
        (lambda: zoo.convert("in", "out", person="100,0,100,50"), "170×96"),
        (lambda: zoo.convert("in", "out", person="0,0,1.2,1"), "tiny"),
        (lambda: zoo.evaluate(recording("boxes")[0], "in"), "--person boxes.csv"),
        (lambda: recording("boxes")[0].predict("in/a/one.mp4"), "--boxes"),
        (lambda: recording("boxes")[0].scores("in/a/one.mp4"), "--boxes"),
        (lambda: recording("boxes")[0].stream("in/a/one.mp4"), "--boxes"),
        (lambda: recording("boxes")[0].stream(0, boxes="boxes.csv"), "camera cannot"),
        (lambda: recording("boxes")[0].predict("three.mp4", boxes="boxes.csv"), "no box for"),
        (lambda: recording("motion")[0].predict("in/a/one.mp4", boxes="boxes.csv"), "cannot use boxes"),
    ],
)
def test_mistakes(videos, attempt, message):
    with pytest.raises(zoo.ZooError, match=message):
        attempt()


def test_a_card_from_before_the_crop_has_none():
    saved = recording("motion")[0].card.to_json()
    del saved["inputs"]["frames"]["person"]
    assert ModelCard.from_json(saved).person is None


def test_a_trained_model_keeps_its_crop(colour_videos):
    trained = zoo.train(colour_videos, "toy", "cropped", person="0,0,0.5,1", epochs=1)
    predictor = zoo.load("cropped")
    assert predictor.card.person == "0,0,0.5,1"
    scores = zoo.evaluate(predictor, colour_videos, split=trained.metrics["split"])
    assert scores["top1"] == trained.metrics["top1"]
    clip = next(iter(predictor.read(next(colour_videos.glob("*/*"))).values()))
    assert not clip[:, :, 0].any() and clip[:, :, clip.shape[2] // 2].any()
