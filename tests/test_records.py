import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow as tf

import zoo
from tests.clips import moving_square, write_video
from tests.toys import coloured, write_colours
from zoo.preprocess import pixels
from zoo.records import pipeline, runs, shards
from zoo.records.summary import summarise
from zoo.video import views

GOLDEN = Path(__file__).parents[1] / "tfrecords" / "golden"


def read(looks, spec):
    return np.concatenate([batch["frames"] for batch in pipeline.batches(looks, {"frames": spec}, 4)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def videos(tmp_path):
    return write_colours(tmp_path / "vidéos [1] 100%", per_class=3)


def test_plain_tensorflow_reads_every_clip(colour_records):
    seen = {}
    for record in tf.data.TFRecordDataset([str(p) for p in colour_records.path.glob("*.tfrecord-*")]):
        example = tf.train.SequenceExample.FromString(record.numpy())
        context, frames = example.context.feature, example.feature_lists.feature_list["image/encoded"].feature
        label = colour_records.classes[context["clip/label/index"].int64_list.value[0]]
        name = context["clip/media_id"].bytes_list.value[0].decode()
        decoded = np.stack([tf.io.decode_jpeg(frame.bytes_list.value[0]) for frame in frames])
        seen[name] = np.abs(decoded.astype(int) - coloured(label, int(Path(name).stem))).mean()
    assert len(seen) == 24
    assert max(seen.values()) < 10


def test_version_1_still_opens():
    records = zoo.Records(GOLDEN / "v1")
    spec = zoo.InputSpec(frames=2, size=(8, 8))
    frames = read(pipeline.centre_looks(records.index, spec), spec)
    assert records.splits == {"train": 2, "validation": 2, "test": 2}
    expected = [{"blue": (40, 40, 200), "red": (200, 40, 40)}[clip.label] for clip in records.index]
    np.testing.assert_allclose(frames.mean((1, 2, 3)), expected, atol=12)


def test_a_later_format_is_refused_and_not_replaced(videos, tmp_path):
    path = zoo.convert(videos, tmp_path / "out").path / "manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    for attempt in (lambda: zoo.Records(path.parent), lambda: zoo.convert(videos, path.parent)):
        with pytest.raises(zoo.ZooError, match="Upgrade"):
            attempt()


def test_frames_are_stored_no_larger_and_no_faster_than_the_limits(tmp_path):
    write_video(tmp_path / "in/big/a.mp4", moving_square(60, 320, 480), rate=60)
    write_video(tmp_path / "in/small/a.mp4", moving_square(10, 48, 64), rate=10)
    stored = {
        c.label: (c.height, c.width, c.frames) for c in zoo.convert(tmp_path / "in", tmp_path / "o").index
    }
    assert stored == {"big": (256, 384, 30), "small": (48, 64, 10)}


@pytest.mark.parametrize("interval", [None, 0.1, 2.0])
def test_records_and_files_give_the_same_clip(tmp_path, monkeypatch, interval):
    monkeypatch.setattr(runs, "RECORD_FRAMES", 7)
    times = np.cumsum(np.random.default_rng(0).uniform(0.04, 0.3, 40))
    for name in "ab":
        greys = [np.full((48, 64, 3), 6 * number, np.uint8) for number in range(40)]
        write_video(tmp_path / f"in/{name}/a.mp4", greys, times=times, options={"crf": "5"})
    records = zoo.convert(tmp_path / "in", tmp_path / "out")
    assert len(records.index[0].parts) == 6
    spec = zoo.InputSpec(frames=8, size=(16, 16), interval=interval)
    from_file = zoo.Predictor(zoo.ModelCard("any", ("a", "b"), {"frames": spec}), None).read(
        tmp_path / "in/a/a.mp4"
    )["frames"]
    from_records = read(pipeline.centre_looks(records.index[:1], spec), spec)[0]
    np.testing.assert_allclose(from_records, from_file, atol=2)
    assert len(np.unique(from_file)) > 2
    if interval == 2.0:
        np.testing.assert_allclose(from_file[4:], 6 * 39, atol=3)


@pytest.mark.parametrize("shape", [(240, 320), (50, 37), (256, 455)])
def test_tensorflow_and_opencv_resize_alike(shape):
    frames = np.random.default_rng(0).integers(0, 256, (2, *shape, 3), np.uint8)
    ours = pixels.resize(frames, (112, 96)).numpy()
    theirs = views.crop_centre(frames, zoo.InputSpec(2, (112, 96), crop=None))
    assert np.abs(ours.astype(int) - theirs).max() <= 1


def test_a_view_is_cropped_recoloured_and_flipped(colour_records):
    clip, spec = colour_records.index[0], zoo.InputSpec(1, (16, 16))
    whole = views.View(np.array([0.1]), (0, 0, 32, 48))
    source = read([(clip, whole)], zoo.InputSpec(1, (32, 48)))[0, :, 8:24, 16:32].astype(float)
    view = views.View(np.array([0.1]), (8, 16, 16, 16), flip=True, colour=(0.9, 1.2, 0.5))
    grey = source @ [[0.299], [0.587], [0.114]]
    expected = 0.9 * (source.mean() + 1.2 * (grey + 0.5 * (source - grey) - source.mean()))
    # Decoding only the crop smooths the colours of its outer columns differently.
    got = read([(clip, view)], spec)[0]
    np.testing.assert_allclose(got[:, :, 1:-1], expected[:, :, -2:0:-1], atol=1)


def test_random_views_stay_inside_the_video_and_do_not_flip_unasked():
    rng = np.random.default_rng(0)
    for height, width in rng.integers(1, 300, (300, 2)).tolist():
        augment = zoo.Augment(min_scale=0.3, aspect=2, corners=height % 2 == 0)
        view = views.random_view(zoo.InputSpec(4, (20, 30)), 8.0, height, width, augment, rng)
        top, left, rows, columns = view.box
        assert 0 <= top < top + rows <= height and 0 <= left < left + columns <= width
        assert (view.times // 2).tolist() == [0, 1, 2, 3]
        assert not view.flip


def test_records_are_reused_only_when_nothing_changed(videos, tmp_path, news):
    def reused(**options):
        news.clear()
        zoo.convert(videos, tmp_path / "out", **options)
        return "Reusing" in news.text

    assert [reused(), reused()] == [False, True]
    write_video(videos / "red/0.mp4", coloured("red", 99))
    assert [reused(), reused()] == [False, True]
    (videos / "red/0.mp4").rename(videos / "blue/moved.mp4")
    assert [reused(), reused(short_side=16), reused(short_side=16, split_seed=1)] == [False] * 3


def test_a_cut_off_conversion_resumes_to_the_same_bytes(videos, tmp_path, monkeypatch):
    expected = contents(zoo.convert(videos, tmp_path / "whole").path)
    written, budget, original = [], [4], shards.write_shard

    def write_shard(path, *rest):
        if len(written) >= budget[0]:
            raise KeyboardInterrupt
        entries = original(path, *rest)
        written.append(path.name)
        return entries

    monkeypatch.setattr(shards, "write_shard", write_shard)
    with pytest.raises(KeyboardInterrupt):
        zoo.convert(videos, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    budget[0] = 99
    assert contents(zoo.convert(videos, tmp_path / "out").path) == expected
    assert len(written) == len(set(written)) == 9


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_users_folder_is_never_replaced(videos, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(zoo.ZooError, match="did not write"):
        zoo.convert(videos, tmp_path / "out")
    assert contents(tmp_path / "out") == {name: b"{}"}


def test_a_users_file_among_records_is_not_lost(videos, tmp_path):
    notes = zoo.convert(videos, tmp_path / "out").path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(zoo.ZooError, match=r"notes\.txt"):
        zoo.convert(videos, tmp_path / "out", quality=50)
    assert notes.read_text() == "mine"
    assert zoo.convert(videos, tmp_path / "out").classes == ("blue", "green", "red")


def test_unreadable_videos_and_their_class_are_dropped(videos, tmp_path, news):
    (videos / "amber").mkdir()
    for path in ("amber/a.mp4", "red/bad.mp4"):
        (videos / path).write_text("not a video")
    records = zoo.convert(videos, tmp_path / "out")
    assert records.classes == ("blue", "green", "red")
    assert sorted(records.manifest["unreadable"]) == ["amber/a.mp4", "red/bad.mp4"]
    assert "2 unreadable" in news.text and "no videos: amber" in news.text


def test_a_job_too_big_for_the_disk_is_refused(videos, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=100))
    with pytest.raises(zoo.ZooError, match="needs about"):
        zoo.convert(videos, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_damaged_shard_is_named(videos, tmp_path):
    records = zoo.convert(videos, tmp_path / "out")
    shard, spec = Path(records.index[1].shard), zoo.InputSpec(1, (8, 8))
    data = shard.read_bytes()
    shard.write_bytes(data[:500] + bytes(20) + data[520:])
    with pytest.raises(zoo.ZooError, match=shard.name):
        read(pipeline.centre_looks(records.index, spec), spec)
    shard.write_bytes(data[:500])
    with pytest.raises(zoo.ZooError, match=shard.name):
        zoo.Records(records.path)


def test_leaks_are_found_and_the_sheet_shows_the_classes(tmp_path):
    from zoo.report.contact_sheet import write_contact_sheet

    write_colours(tmp_path / "in/train", 3, ["blue", "red"])
    write_colours(tmp_path / "in/test", 1, ["red"])
    records = zoo.convert(tmp_path / "in", tmp_path / "out")
    assert [leak["videos"] for leak in summarise(records)["leaks"]] == [["train/red/0.mp4", "test/red/0.mp4"]]
    sheet = cv2.imread(str(write_contact_sheet(records, tmp_path / "sheet.png")))
    assert [sheet[row, 50].argmax() for row in (60, 170)] == [0, 2]


def test_copies_of_a_file_stay_in_one_split(tmp_path):
    for path in list(write_colours(tmp_path / "in", 6).glob("*/*.mp4")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    records = zoo.convert(tmp_path / "in", tmp_path / "out")
    assert len(records.splits) == 3 and summarise(records)["leaks"] == []


def test_records_that_lost_their_index_are_made_again(videos, tmp_path):
    (zoo.convert(videos, tmp_path / "out").path / "index.json").unlink()
    assert len(zoo.convert(videos, tmp_path / "out").index) == 9
