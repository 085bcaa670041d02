"""Re-encoded copies across splits are found, and other clips from the same camera are not."""

import dataclasses
import json

import cv2
import numpy as np
import pytest

import zoo
from tests.clips import write_video
from zoo import video
from zoo.cli.main import run
from zoo.records.near_duplicates import near_duplicates


def office(seed, count=75, place=99):
    """One fixed camera's room, with its noise, in which a small figure wanders."""
    room = cv2.resize(np.random.default_rng(place).uniform(60, 200, (6, 8, 3)), (96, 72))
    random = np.random.default_rng(seed)
    path = cv2.resize(random.uniform(0.25, 0.75, (6, 2)), (2, count)) * (96, 72)
    frames = (room + random.normal(0, 2, (count, *room.shape))).astype(np.uint8)
    for frame, (x, y) in zip(frames, path.astype(int), strict=True):
        frame[y - 8 : y + 8, x - 4 : x + 4] = 20
    return frames


def plant_copy(source, target):
    """Another codec, a lower quality, size and rate, and a tenth cut from the start."""
    times, frames = map(np.array, zip(*video.frames(source), strict=True))
    shown = np.searchsorted(times, np.arange(times[-1] * 0.1, times[-1] * 0.97, 1 / 15))
    height, width = (side * 3 // 8 * 2 for side in frames.shape[1:3])
    smaller = (cv2.resize(frames[n], (width, height), interpolation=cv2.INTER_AREA) for n in shown)
    write_video(target, smaller, 15, codec="mpeg4", options={"qmin": "8", "qmax": "8"})


def names(records):
    return [(pair.first.name, pair.second.name) for pair in near_duplicates(records)]


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    for seed in range(24):
        split = ("train", "validation", "test")[seed // 8]
        write_video(folder / "in" / split / "ab"[seed % 2] / f"{seed}.mp4", office(seed))
    for number, split in enumerate(("train", "test")):
        count, flat = 70 + number, np.zeros((1, 72, 96, 3), np.uint8)
        write_video(folder / "in" / split / "a/black.mp4", flat.repeat(count, 0))
        write_video(folder / "in" / split / "a/fade.mp4", [flat[0] + 3 * n for n in range(count)])
        write_video(folder / "in" / split / "a/still.mp4", office(0, 2)[:1].repeat(count, 0))
    write_video(folder / "in/test/a/elsewhere.mp4", office(2, place=98))
    plant_copy(folder / "in/train/b/3.mp4", folder / "in/test/a/copy.avi")
    return zoo.convert(folder / "in", folder / "out")


def test_only_the_planted_copy_is_found(records):
    assert names(records) == [("train/b/3.mp4", "test/a/copy.avi")]


def test_inspect_reports_it(records, capsys):
    assert run(["inspect", str(records.path)]) == 0
    assert "Leak: near-duplicate videos in train and test: " in capsys.readouterr().out


def test_records_without_signatures_still_work_and_say_so(records, tmp_path, capsys):
    for path in records.path.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    index = json.loads((tmp_path / "index.json").read_text())
    for entry in index:
        del entry["signature"]
    index[-1]["source"] = index[0]["source"]
    (tmp_path / "index.json").write_text(json.dumps(index))
    (tmp_path / "manifest.json").write_text(json.dumps({**records.manifest, "index_checksum": None}))
    assert names(zoo.Records(tmp_path)) == [(index[0]["name"], index[-1]["name"])]
    assert run(["inspect", str(tmp_path)]) == 0 and "no signatures" in capsys.readouterr().out


def test_two_views_of_a_recording_are_not_copies(tmp_path):
    rows = ["video,label,recording,view,split"]
    for seed in range(4):
        for view, split in enumerate(("train", "test")):
            write_video(tmp_path / f"in/{seed}-{view}.mp4", office(seed) + 5 * view)
            rows.append(f"{seed}-{view}.mp4,{'ab'[seed % 2]},r{seed},c{view},{split}")
    (tmp_path / "views.csv").write_text("\n".join(rows))
    options = {"annotations": tmp_path / "views.csv", "protocol": "cross-view"}
    records = zoo.convert(tmp_path / "in", tmp_path / "out", **options)
    assert names(records) == []
    records.index = [dataclasses.replace(clip, recording=None) for clip in records.index]
    assert len(names(records)) == 4


@pytest.mark.real
def test_a_copy_is_found_among_real_takes_of_the_same_actions(shared, tmp_path):
    for path in (shared / "data/ixmas").glob("alba*.avi"):
        target = tmp_path / "in" / ("train" if "alba1" in path.name else "test") / path.name.split("_")[2]
        target.mkdir(parents=True, exist_ok=True)
        (target / path.name.replace("_", "-")).write_bytes(path.read_bytes())
    original = min((tmp_path / "in/train/kick").iterdir())
    plant_copy(original, tmp_path / "in/test/kick/copy.avi")
    found = names(zoo.convert(tmp_path / "in", tmp_path / "out"))
    assert found == [(f"train/kick/{original.name}", "test/kick/copy.avi")]
