import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo
from zoo import ZooError
from zoo.exporters.graph import freeze
from zoo.models.i3d import MeanOfPairs
from zoo.weights import KINETICS_400, I3DCheckpoint, skipping

DATA = "model.ckpt.data-00000-of-00001"


def clips(frames, size, channels=3):
    return np.random.default_rng(0).integers(0, 256, (2, frames, size, size, channels), dtype="uint8")


def with_taps(model):
    taps = {role: model.get_layer(name).output for role, name in model.blueprint.taps.items()}
    return keras.Model(model.inputs[0], {**taps, "logits": model.outputs[0]})


def write_like(index, folder):
    """A checkpoint of random values with the names and shapes in an official index."""
    folder.mkdir(parents=True)
    shutil.copyfile(index, folder / "official.index")
    shapes = dict(tf.train.list_variables(str(folder / "official")))
    rng = np.random.default_rng(0)
    tensors = {name: rng.random(shape, "float32") / np.float32(100) for name, shape in shapes.items()}
    tf.raw_ops.SaveV2(
        prefix=str(folder / "model.ckpt"),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )
    return tensors


@pytest.fixture(scope="module")
def kinetics(i3d_weights):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_WEIGHTS", str(i3d_weights))
        return zoo.build("i3d")


@pytest.fixture(scope="module")
def student():
    return zoo.build("i3d", 3, weights=None, frames=4, size=32, precision="float32")


@pytest.mark.real
def test_outputs_match_the_reference(kinetics, shared):
    with np.load(shared / "reference" / "pretrained_outputs.npz") as reference:
        outputs = {
            key: np.array(value[0]) for key, value in with_taps(kinetics)(reference["frames"][None]).items()
        }
        np.testing.assert_allclose(outputs["logits"], reference["i3d_logits"], atol=1e-3, rtol=0)
        for role, name in (("middle", "i3d_mixed_3c_mean"), ("last", "i3d_mixed_5c_mean")):
            np.testing.assert_allclose(outputs[role].mean((0, 1, 2)), reference[name], atol=1e-3, rtol=0)


@pytest.mark.real
def test_the_default_classes_are_those_of_kinetics(kinetics, shared):
    official = (shared / "data" / "annotations" / "kinetics" / "label_map.txt").read_text().splitlines()
    assert list(kinetics.card.classes) == official


@pytest.mark.real
def test_the_classifier_is_kept_only_for_its_own_classes(kinetics, i3d_weights):
    kernel = kinetics.get_layer("classifier").kernel.numpy()
    backwards = zoo.build("i3d", KINETICS_400[::-1], i3d_weights / "rgb_scratch" / "model.ckpt")
    np.testing.assert_array_equal(backwards.get_layer("classifier").kernel.numpy(), kernel[:, ::-1])
    other = zoo.build("i3d", [f"mine {number}" for number in range(400)], i3d_weights / "rgb_scratch")
    assert abs(np.corrcoef(other.get_layer("classifier").kernel.numpy().ravel(), kernel.ravel())[0, 1]) < 0.05
    assert [tuple(weight.shape) for weight in other.trainable_weights] == [(1024, 400), (400,)]


@pytest.mark.real
@pytest.mark.parametrize(("stream", "scope", "channels"), [("rgb", "RGB", 3), ("flow", "Flow", 2)])
def test_official_names_and_shapes_are_accepted(shared, tmp_path, monkeypatch, stream, scope, channels):
    name = f"{stream}_imagenet"
    tensors = write_like(shared / "reference" / f"i3d_{name}.ckpt.index", tmp_path / name)
    monkeypatch.setenv("ZOO_WEIGHTS", str(tmp_path))
    model = zoo.build("i3d", weights=name)
    assert model.count_params() == sum(value.size for value in tensors.values())
    np.testing.assert_array_equal(
        model.get_layer("Mixed_5b_Branch_2_Conv3d_0b_3x3").kernel.numpy(),
        tensors[f"{scope}/inception_i3d/Mixed_5b/Branch_2/Conv3d_0a_3x3/conv_3d/w"],
    )
    assert model.card.options["stream"] == stream
    assert model.spec.shape == (32, 224, 224, channels)

    other = "flow_scratch" if stream == "rgb" else "rgb_imagenet"
    (tmp_path / name).rename(tmp_path / other)
    with pytest.raises(ZooError, match=rf"{other}.model\.ckpt holds (RGB|flow) weights"):
        zoo.build("i3d", weights=other, stream=other.partition("_")[0])


@pytest.mark.real
@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
@pytest.mark.parametrize("file", [DATA, "model.ckpt.index"])
def test_damaged_files_are_named(i3d_weights, tmp_path, monkeypatch, file, damage):
    folder = shutil.copytree(i3d_weights / "rgb_scratch", tmp_path / "rgb_scratch")
    content = bytearray((folder / file).read_bytes())
    content[len(content) // 2] ^= 1
    (folder / file).write_bytes(content if damage == "flip" else content[:1000])
    if damage == "remove":
        (folder / file).unlink()
    monkeypatch.setenv("ZOO_WEIGHTS", str(tmp_path))
    for weights in ("default", folder):
        with pytest.raises(ZooError, match=file) as raised:
            zoo.build("i3d", weights=weights)
        assert str(folder) in str(raised.value)


@pytest.mark.real
def test_brackets_in_a_path_are_not_a_pattern(i3d_weights, tmp_path):
    folder = shutil.copytree(i3d_weights / "rgb_scratch", tmp_path / "a[1]")
    assert I3DCheckpoint(I3DCheckpoint.find(folder / DATA)).stream == "rgb"


@pytest.mark.parametrize(("stream", "published"), [("rgb", 12_689_984), ("flow", 12_668_032)])
def test_parameter_counts_are_the_published_ones(stream, published):
    with skipping():
        model = zoo.build("i3d", stream=stream)
    for layer in model.layers:
        layer.trainable = True
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == published


@pytest.mark.parametrize("steps", [1, 2, 3, 8])
def test_the_head_is_the_published_one(steps):
    x = np.random.default_rng(0).normal(size=(2, steps, 7, 7, 5)).astype("float32")
    pooled = tf.nn.avg_pool3d(x, (min(steps, 2), 7, 7), 1, "VALID")
    head = tf.function(MeanOfPairs(), input_signature=[tf.TensorSpec((None, None, 7, 7, 5))])
    np.testing.assert_allclose(head(x), np.mean(pooled, axis=(1, 2, 3)), atol=1e-6)


def test_taps_have_the_shapes_that_students_are_fitted_to():
    with skipping():
        model = zoo.build("i3d", 3, size=112)
    shapes = {role: tuple(value.shape[1:]) for role, value in with_taps(model)(clips(25, 112)[:1]).items()}
    assert shapes == {
        "middle": (13, 14, 14, 480),
        "late": (7, 7, 7, 832),
        "last": (4, 4, 4, 1024),
        "features": (1024,),
        "logits": (3,),
    }


def test_random_weights_all_train_with_live_statistics(student):
    assert all(weight.name.startswith("moving") for weight in student.non_trainable_weights)
    stem = student.get_layer("Conv3d_1a_7x7")
    student(clips(4, 32), training=True)
    assert np.abs(stem.moving_mean.numpy()).max() > 0


def test_the_graph_has_no_3d_pool(student):
    operations = {node.op for node in freeze(student, student.card.inputs).definition.node}
    assert {name for name in operations if "Pool" in name} == {"MaxPool"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "rgb_scrach"}, "rgb_scrach.*rgb_scratch, rgb_imagenet"),
        ({"stream": "depth"}, "rgb, flow"),
        ({"frames": 0}, "frames is 0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ZooError, match=message):
        zoo.build("i3d", **options)
