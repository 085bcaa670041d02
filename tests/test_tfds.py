import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from google import protobuf

import zoo
from tests.clips import write_video
from tests.toys import COLOURS, coloured
from zoo.records import pipeline, runs

# It prints why it cannot load, and leaves an empty module.
if not hasattr(tfds, "features") and int(protobuf.__version__.split(".")[0]) < 6:
    pytest.skip("this tensorflow-metadata needs a newer protobuf", allow_module_level=True)

kinds = tfds.features
NAMES = ["red", "blue", "green"]


def examples(folder, split, **options):
    return list(tfds.as_numpy(tfds.builder_from_directory(str(folder)).as_dataset(split, **options)))


def prepare(root, name, features, splits, **options):
    """Write a dataset with TFDS's own writer, and give its folder."""
    folder = root / name / "1.0.0"
    folder.mkdir(parents=True)
    identity = tfds.core.DatasetIdentity(name, tfds.core.Version("1.0.0"), str(folder), "tests")
    info = tfds.core.DatasetInfo(builder=identity, features=kinds.FeaturesDict(features))
    writer = tfds.core.SequentialWriter(info, max_examples_per_shard=5, **options)
    writer.initialize_splits(list(splits))
    writer.add_examples(splits)
    writer.close_all()
    return folder


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    def clips(seeds):
        return [{"video": list(coloured(name, seed)), "label": name} for seed in seeds for name in NAMES]

    features = {"video": kinds.Video((None, 32, 48, 3)), "label": kinds.ClassLabel(names=NAMES)}
    secret = {"video": list(coloured("red", 9)), "label": -1}
    splits = {"train": clips(range(4)), "val": clips([4]), "test": [*clips([5, 6]), secret]}
    return prepare(tmp_path_factory.mktemp("tfds"), "colours", features, splits)


def test_tfds_reads_our_records(colour_records):
    builder = tfds.builder_from_directory(colour_records.path)
    assert {name: split.num_examples for name, split in builder.info.splits.items()} == colour_records.splits
    assert builder.info.features["label"].names == list(COLOURS)
    found = examples(colour_records.path, "train")
    assert sorted(e["name"].decode() for e in found) == [c.name for c in colour_records.clips("train")]
    for example in found:
        name = Path(example["name"].decode())
        assert builder.info.features["label"].int2str(example["label"]) == name.parent.name
        assert np.abs(example["video"].astype(int) - coloured(name.parent.name, int(name.stem))).mean() < 10
    pairs = examples(colour_records.path, "train[:3]", as_supervised=True)
    assert [(video.shape, label) for video, label in pairs] == [
        ((6, 32, 48, 3), e["label"]) for e in found[:3]
    ]


@pytest.mark.parametrize("name", ["v1", "v1-timed"])
def test_tfds_reads_version_1(name):
    records = zoo.Records(Path(__file__).parents[1] / "tfrecords" / "golden" / name)
    lengths = {e["name"].decode(): len(e["timestamps"]) for e in examples(records.path, "all")}
    assert lengths == {clip.name: clip.frames for clip in records.index}


def test_a_long_video_is_one_example_with_its_spans_and_flow(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "RECORD_FRAMES", 7)
    write_video(tmp_path / "in/a.mp4", [np.full((48, 64, 3), 8 * n, np.uint8) for n in range(30)], rate=10)
    (tmp_path / "in/labels.csv").write_text("video,label,start,end\na.mp4,wave,0.5,2\n")
    records = zoo.convert(tmp_path / "in/labels.csv", tmp_path / "out")
    assert len(records.index[0].parts) == 5
    (example,) = examples(
        shutil.move(records.path, tmp_path / "moved"), "train", decoders={"flow": tfds.decode.SkipDecoding()}
    )
    np.testing.assert_allclose(example["video"].mean((1, 2, 3)), 8 * np.arange(30), atol=3)
    np.testing.assert_array_equal(example["timestamps"], 100_000 * np.arange(30))
    assert [jpeg[:2] for jpeg in example["flow"]] == [b"\xff\xd8"] * 30
    assert {k: v.tolist() for k, v in example["spans"].items()} == {
        "start": [5e5],
        "end": [2e6],
        "label": [1],
    }


def test_tfds_reads_ready_made_features(tmp_path):
    values = np.random.default_rng(0).random((70, 5), np.float32)
    (tmp_path / "in/rgb").mkdir(parents=True)
    np.save(tmp_path / "in/rgb/a.npy", values)
    (tmp_path / "labels.csv").write_text("video,label,start,end\na,wave,0.5,2\n")
    records = zoo.convert(tmp_path / "in", tmp_path / "out", annotations=tmp_path / "labels.csv")
    np.testing.assert_array_equal(examples(records.path, "train")[0]["rgb"], values)


def test_a_tfds_dataset_keeps_its_frames_classes_and_splits(colours, tmp_path, news):
    records = zoo.convert(tfds.builder_from_directory(colours), tmp_path / "out", frame_rate=12)
    assert (records.classes, records.splits) == (tuple(NAMES), {"train": 12, "validation": 3, "test": 6})
    assert "1 examples" in news.text
    assert {(clip.frames, round(clip.duration, 4)) for clip in records.index} == {(6, 0.5)}
    for example in examples(records.path, "train"):
        seed, label = divmod(int(example["name"].split(b"/")[1]), 3)
        assert example["label"] == label
        assert np.abs(example["video"].astype(int) - coloured(NAMES[label], seed)).mean() < 6
    assert zoo.convert(colours, tmp_path / "out").index[0].duration == pytest.approx(6 / 25)


def test_a_tfds_dataset_trains_a_model(colours, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(colours.parents[1]))
    for number, data in enumerate(["tfds:colours", tfds.builder_from_directory(colours), colours], 1):
        assert str(zoo.train(data, "toy-frozen").version) == f"colours:{number}"
    assert zoo.evaluate("colours", tfds.builder_from_directory(colours))["top1"] == 1
    with pytest.raises(zoo.ZooError, match="downloads no dataset"):
        zoo.train("tfds:absent", "toy-frozen")


def test_nested_and_ambiguous_features_are_chosen_by_key(tmp_path):
    picture = kinds.Image(shape=(32, 48, 3), encoding_format="jpeg")
    features = {
        "steps": kinds.Sequence({"front": picture, "side": picture}),
        "about": {"colour": kinds.ClassLabel(names=NAMES), "parity": kinds.ClassLabel(num_classes=2)},
    }
    clips = [
        {
            "steps": {"front": list(coloured("red", seed)), "side": list(coloured(name, seed))},
            "about": {"colour": name, "parity": seed % 2},
        }
        for seed in range(3)
        for name in NAMES
    ]
    folder, out = prepare(tmp_path, "nested", features, {"train": clips}), tmp_path / "out"
    for options, message in [
        ({}, "steps/front, steps/side. Choose one with --video_key"),
        ({"video_key": "steps/sid"}, "Did you mean 'steps/side'"),
        ({"video_key": "steps/side"}, "--label_key"),
        ({"frame_rate": 0}, "frame_rate is 0"),
        ({"fold": 2}, "own labels and splits"),
    ]:
        with pytest.raises(zoo.ZooError, match=message):
            zoo.convert(folder, out, **options)
    records = zoo.convert(folder, out, video_key="steps/side", label_key="about/colour")
    assert records.splits == {"train": 3, "validation": 3, "test": 3}
    spec = zoo.InputSpec(2, (8, 8))
    frames = next(pipeline.batches(pipeline.centre_looks(records.index, spec), {"x": spec}, 9))["x"]
    np.testing.assert_allclose(frames.mean((1, 2, 3)), [COLOURS[c.label] for c in records.index], atol=12)


def test_what_is_no_video_dataset_is_refused(colour_videos, tmp_path):
    folder = prepare(tmp_path, "plain", {"label": kinds.ClassLabel(names=NAMES)}, {"train": [{"label": 0}]})
    with pytest.raises(zoo.ZooError, match="has no Video"):
        zoo.convert(folder, tmp_path / "out")
    with pytest.raises(zoo.ZooError, match="only to TFDS"):
        zoo.convert(colour_videos, tmp_path / "out", frame_rate=10)
