import json
import subprocess
import sys

import keras
import numpy as np
import pytest

import tests.toys  # noqa: F401
import zoo
from tests.test_litert import lively, random_inputs, small_model
from zoo import hardware, registry
from zoo.exporters import int8, matrices
from zoo.exporters.running import GraphRunner
from zoo.layers import ConvNorm, FoldTime, UnfoldTime

pytest.importorskip("ai_edge_litert")
from zoo.exporters import litert_file
from zoo.exporters.litert_ops import OPS, Network
from zoo.inference.litert import LiteRunner


@zoo.architecture("toy-residual")
def toy_residual(num_classes):
    frames = keras.Input((2, 16, 16, 3), dtype="uint8")
    x = keras.layers.Rescaling(1 / 128, -1)(FoldTime()(frames))
    x = keras.layers.MaxPool2D()(ConvNorm(32, 3, activation="relu")(x))
    inner = ConvNorm(32, 3, activation="relu", name="uneven")(x)
    x = ConvNorm(32, 3, activation="relu", name="reader")(inner, shortcut=x)
    x = ConvNorm(32, 3, 2, padding="symmetric", activation="relu")(x)
    x = keras.layers.GlobalAveragePooling3D()(UnfoldTime(2)(x))
    return keras.Model(frames, keras.layers.Dense(num_classes)(x))


@zoo.architecture("toy-unconvertible")
def toy_unconvertible(num_classes):
    frames = keras.Input((2, 16, 16, 3), dtype="uint8")
    x = keras.layers.MaxPool3D(2)(keras.layers.Rescaling(1 / 255)(frames))
    return keras.Model(frames, keras.layers.Dense(num_classes)(keras.layers.Flatten()(x)))


def test_the_command_labels_a_file_without_tensorflow_as_tensorflow_does(colour_videos):
    zoo.save(zoo.build("toy", 3), "gym")
    clip = colour_videos / "red" / "0.mp4"
    program = (
        "import sys; from zoo.cli.main import run; run(sys.argv[1:]); assert 'tensorflow' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "predict", clip, "--model=gym", "--json"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    found = {each["label"]: each["score"] for each in json.loads(done.stdout)["predictions"]}
    assert found == pytest.approx(
        dict(zoo.load("gym", "float32", engine="tensorflow").predict(clip)), abs=1e-5
    )


@pytest.mark.parametrize("has_half", [True, False])
def test_the_engine_suits_the_cpu_and_the_job(monkeypatch, has_half):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: has_half)
    monkeypatch.setattr(hardware, "gpus", list)
    zoo.save(zoo.build("toy", 3), "gym")
    assert type(zoo.load("gym").engine) is (GraphRunner if has_half else LiteRunner)
    assert type(zoo.load("gym", clips=3).engine) is type(zoo.load("gym", "float32").engine) is LiteRunner
    assert type(zoo.load("gym", "bfloat16", clips=1).engine) is GraphRunner
    with pytest.raises(zoo.ZooError, match="is float32"):
        zoo.load("gym", "bfloat16", engine="litert")


def test_a_version_that_litert_cannot_run_still_predicts(colour_videos, news):
    clip = colour_videos / "red" / "0.mp4"
    zoo.save(zoo.build("toy-unconvertible", 3), "pooled")
    assert len(zoo.load("pooled", clips=1).predict(clip)) == 3
    damaged = zoo.save(zoo.build("toy", 3), "gym").file(registry.LITE)
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert len(zoo.load("gym", clips=1).predict(clip)) == 3
    assert str(damaged) in news.text


def test_large_matrices_come_back_as_constants(monkeypatch):
    monkeypatch.setattr(matrices, "_LEAST_IN_ALL", 1)
    model = small_model("xclip", {"depth": 1, "size": 32})
    inputs = random_inputs(model.card)
    engine = zoo.load(zoo.save(model, "gym"), engine="litert").engine
    np.testing.assert_allclose(engine(inputs)["logits"], model(inputs["frames"]), atol=1e-3)


def test_convolutions_stay_in_int8_even_where_one_channel_is_far_wider():
    keras.utils.set_random_seed(0)
    model, random = zoo.build("toy-residual", 8, precision="float32"), np.random.default_rng(0)
    model.set_weights([lively(values, random) for values in model.get_weights()])
    gain = np.array([40] + [1] * 31, "f4")
    uneven, reader = model.get_layer("uneven"), model.get_layer("reader")
    uneven.gamma.assign(uneven.gamma * gain), reader.kernel.assign(reader.kernel / gain[:, None])
    content = zoo.save(model, "gym").file(registry.LITE).read_bytes()
    frames = random_inputs(model.card, batch=40)["frames"]
    small = int8.quantise(content, [{"frames": clip[None]} for clip in frames[:32]])
    network = Network(litert_file.unpack(small))
    kinds = [network.kind(op) for op in network.graph.operators]
    assert kinds.count(OPS.QUANTIZE) == kinds.count(OPS.DEQUANTIZE) == 1
    expected, found = model(frames[32:]), LiteRunner(small, model.card)({"frames": frames[32:]})["logits"]
    assert np.abs(found - expected).mean() < 0.02 * np.std(expected)
