import json
import subprocess
import sys

import keras
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import tests.toys
import zoo
from tests.footage import write_features
from zoo.cli.main import run
from zoo.exporters.int8.rounding import Moments, to_int8
from zoo.layers import ConvNorm
from zoo.records import pipeline

pytest.importorskip("ai_edge_litert")

# All that the small install lacks.
ABSENT = "tensorflow keras scipy huggingface_hub safetensors tensorboard"
EDGE = (
    f"import sys; sys.modules.update(dict.fromkeys({ABSENT.split()})); from zoo.cli.main import main; main()"
)


@zoo.architecture("toy-wide")
def toy_wide(num_classes, window=(1, 3, 3), pool=False):
    frames = keras.Input((2, 16, 16, 3), dtype="uint8")
    x = keras.layers.Rescaling(1 / 128, -1)(frames)
    for width in (32, 128, 128):
        x = ConvNorm(width, window, (1, 2, 2), activation="relu", frozen_statistics=True, trainable=False)(x)
    x = keras.layers.MaxPooling3D(2)(x) if pool else x
    x = keras.layers.GlobalAveragePooling3D(name="pool")(x)
    return zoo.Blueprint(
        keras.Model(frames, keras.layers.Dense(num_classes, name="classifier")(x)),
        taps={"features": "pool"},
        recipe=zoo.Recipe((zoo.Probe("features", "classifier"),)),
    )


@pytest.fixture(scope="module")
def version(colour_records, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_HOME", str(tmp_path_factory.mktemp("home")))
        return zoo.train(colour_records, "toy-wide", "colours", precision="float32").version


@pytest.fixture(scope="module")
def exported(version, tmp_path_factory):
    return zoo.export(version.path, tmp_path_factory.mktemp("out") / "colours.tflite").path


def on_the_edge(*arguments):
    return subprocess.run([sys.executable, "-c", EDGE, *map(str, arguments)], capture_output=True, text=True)


def test_a_file_is_labelled_and_streamed_without_tensorflow(exported, colour_videos):
    done = on_the_edge("predict", colour_videos / "red/0.mp4", "--model", exported, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["predictions"][0]["label"] == "red"
    done = on_the_edge("stream", colour_videos / "blue/0.mp4", "--model", exported, "--confirm=1", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(event["type"], event["label"]) for event in events] == [("start", "blue"), ("end", "blue")]


@pytest.mark.parametrize("command", ["train videos", "export gym gym.tflite", "predict a.mp4 --model gym"])
def test_other_commands_say_what_the_small_install_lacks(command):
    done = on_the_edge(*command.split())
    assert done.returncode == 1
    assert done.stderr.startswith("Error: This needs") and "--no-deps" in done.stderr


def test_an_export_scores_as_its_version_does(version, exported, colour_records, capsys):
    assert run(["evaluate", str(exported), str(colour_records.path), "--json"]) == 0
    expected = zoo.evaluate(version, colour_records, precision="float32")
    assert json.loads(capsys.readouterr().out)["loss"] == pytest.approx(expected["loss"], abs=1e-4)


def test_int8_is_small_and_close_and_reads_no_test_clip(
    version, exported, colour_records, tmp_path, monkeypatch, capsys
):
    read, batches = [], pipeline.batches

    def watched(looks, *rest, **options):
        read.append({clip.split for clip, _ in looks})
        return batches(looks, *rest, **options)

    monkeypatch.setattr(pipeline, "batches", watched)
    out = tmp_path / "small.tflite"
    assert run(["export", str(version.path), str(out), "--int8", str(colour_records.path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)["int8"]
    assert read == [{"validation"}, {"train"}, {"validation"}]
    assert out.stat().st_size < 0.3 * exported.stat().st_size
    assert report["float32"]["top1"] == report["int8"]["top1"] == 1
    clips = {"frames": np.stack([tests.toys.coloured(colour)[:2, :16, :16] for colour in tests.toys.COLOURS])}
    small, full = (zoo.load(path).engine(clips)["logits"] for path in (out, exported))
    assert 0 < np.abs(small - full).max() < 0.03 * np.ptp(full)


def test_a_timed_model_quantises(tmp_path):
    records = zoo.convert(write_features(tmp_path / "in"), tmp_path / "records")
    keras.utils.set_random_seed(0)
    model = zoo.build("2s-lstm", records.classes, features=records.features, units=128)
    done = zoo.export(model, tmp_path / "door.tflite", int8=records)
    assert done.size < 0.4 * done.int8["float32_size"]
    assert 0 < done.int8["drift"] < 0.01


def test_calibrated_rounding_beats_the_nearest_on_new_inputs():
    random = np.random.default_rng(0)
    sources = gaussian_filter(random.normal(size=(2, 40, 10, 10, 8)), (0, 0, 1, 1, 0))
    seen, new = np.maximum(sources @ random.normal(size=(8, 80)), 0).astype("f4")
    kernel = random.normal(size=(6, 3, 3, 80)).astype("f4")
    moments = Moments((3, 3), 80)
    moments.add(seen)

    def error(values, scales):
        difference = values * scales[:, None, None, None] - kernel
        return np.std(keras.ops.conv(new, difference.transpose(1, 2, 3, 0)))

    assert error(*to_int8(kernel, moments)) < 0.5 * error(*to_int8(kernel, None))


def test_what_litert_cannot_do_is_explained(colour_records, tmp_path):
    out = tmp_path / "model.tflite"
    with pytest.raises(zoo.ZooError, match="no int8 3D convolution"):
        zoo.export(zoo.build("toy-wide", colour_records.classes, window=3), out, int8=colour_records)
    with pytest.raises(zoo.ZooError, match="it has no MaxPool3D"):
        zoo.export(zoo.build("toy-wide", 3, pool=True), out)
    assert not list(tmp_path.iterdir())


def test_a_savedmodel_loads_and_replaces_an_earlier_one(version, colour_videos, tmp_path):
    out = tmp_path / "copy"
    assert zoo.load(zoo.export(zoo.build("toy", ["a", "b"]), out)).classes == ("a", "b")
    zoo.export(version, out, format="savedmodel")
    video = colour_videos / "green/0.mp4"
    assert zoo.load(out).predict(video) == zoo.load(version).predict(video)
    assert [entry.name for entry in tmp_path.iterdir()] == ["copy"]
    (out / "notes.txt").write_text("mine")
    with pytest.raises(zoo.ZooError, match="not just an export"):
        zoo.export(version, out)


@pytest.mark.parametrize("name", ["theirs.tflite", "theirs"])
def test_other_files_are_never_replaced(version, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(zoo.ZooError, match="Choose another name"):
        zoo.export(version, tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("a.tflite", {"format": "onnx"}, "Unknown format"),
        ("a.tflite", {"format": "savedmodel"}, "does not suit"),
        ("a", {"format": "litert"}, "does not suit"),
        ("a", {"int8": "records"}, "is for LiteRT"),
        ("a.tflite", {"int8": True}, "needs data"),
        ("a.tflite", {"annotations": "labels.csv"}, "needs data"),
        ("registry/gym/1", {}, "inside the registry"),
    ],
)
def test_wrong_options_are_refused(version, zoo_home, out, options, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.export(version, zoo_home / out, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"", "not a LiteRT file"),
        (lambda content: content[:100], "damaged"),
        (lambda content: content[: len(content) // 2], "damaged|cannot run"),
        (lambda content: content.replace(b"action_zoo_card", b"another_program"), "has no card"),
        (lambda content: content.replace(b'"format_version": 1', b'"format_version": 9'), "Upgrade"),
    ],
)
def test_a_bad_file_is_named(exported, tmp_path, change, message):
    (tmp_path / "bad.tflite").write_bytes(change(exported.read_bytes()))
    with pytest.raises(zoo.ZooError, match=message):
        zoo.load(tmp_path / "bad.tflite")
