import dataclasses
import hashlib
import tracemalloc

import huggingface_hub
import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from zoo.errors import ZooError
from zoo.layers.min_max import MinMaxPixels
from zoo.models.backbones import BACKBONES, STAGES, image_features
from zoo.weights import TimmFile, fetch, skipping

CONTENT = b"some weights"
SAMPLE = dataclasses.replace(BACKBONES["resnet18"].weights, sha256=hashlib.sha256(CONTENT).hexdigest())


def image_model(backbone, weights="default", **options):
    images = keras.Input((224, 224, 3), dtype="uint8")
    return keras.Model(images, image_features(images, backbone, weights, **options))


def put(path, content=CONTENT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """No network and an empty cache. Gives the place of ResNet-18's file in `$ZOO_WEIGHTS`."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("ZOO_WEIGHTS", str(tmp_path / "own"))

    def refuse(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)
    return tmp_path / "own" / "resnet18.a1_in1k" / "model.safetensors"


@pytest.mark.real
@pytest.mark.hub
@pytest.mark.parametrize(
    ("backbone", "timm_name"),
    [
        ("resnet18", "resnet18"),
        ("resnet50", "resnet50"),
        ("mobilenetv3", "mobilenetv3_large_100"),
        ("vgg16", "vgg16"),
    ],
)
def test_logits_match_timm(shared, backbone, timm_name):
    with np.load(shared / "reference" / "pretrained_outputs.npz") as reference:
        logits = image_model(backbone, classify=True)(reference["frames"][:2])
        np.testing.assert_allclose(logits, reference[f"{timm_name}_logits"], atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("backbone", "published"),
    [("resnet18", 11_689_512), ("resnet101", 44_549_160), ("mobilenetv3", 5_483_032)],
)
def test_parameter_counts_are_the_published_ones(offline, backbone, published):
    with skipping():
        model = image_model(backbone, classify=True)
    assert not model.trainable_weights
    for layer in model.layers:
        layer.trainable = True
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == published


@pytest.mark.hub
def test_a_file_is_loaded_only_into_its_own_network(tmp_path):
    tensors = safetensors.numpy.load_file(fetch(BACKBONES["resnet18"].weights))
    path = tmp_path / "mine.safetensors"
    safetensors.numpy.save_file({**tensors, "bn1.bias": np.full(64, 7, "float16")}, path)
    np.testing.assert_array_equal(image_model("resnet18", str(path)).get_layer("conv1").beta.numpy(), 7)
    with pytest.raises(ZooError, match=r"mine.safetensors .* resnet50: it has no layer1.0.downsample"):
        image_model("resnet50", path)
    safetensors.numpy.save_file({**tensors, "layer1.2.bn1.bias": np.zeros(64, "float32")}, path)
    with pytest.raises(ZooError, match=r"also has layer1\.2\.bn1\.bias"):
        image_model("resnet18", path)


def test_a_tensor_of_another_shape_is_refused(tmp_path):
    path = tmp_path / "mine.safetensors"
    safetensors.numpy.save_file({"fc.weight": np.zeros((3, 2), "float32")}, path)
    layer = keras.layers.Dense(2, use_bias=False)
    layer.build((None, 3))
    with pytest.raises(ZooError, match=r"fc.weight has the shape \(3, 2\)"):
        TimmFile(path, "resnet18").load(layer, "fc")


def test_own_folder_comes_before_the_cache_and_neither_needs_a_network(offline, tmp_path):
    repo = tmp_path / "hub" / "models--timm--resnet18.a1_in1k"
    put(repo / "refs" / "main", b"a" * 40)
    cached = put(repo / "snapshots" / ("a" * 40) / "model.safetensors")
    assert fetch(SAMPLE) == cached
    put(offline)
    assert fetch(SAMPLE) == offline


def test_unreachable_weights_name_the_file_and_where_to_put_it(offline, monkeypatch):
    with pytest.raises(ZooError, match=r"no route.*timm/resnet18.a1_in1k/resolve/main/model") as raised:
        image_model("resnet18")
    assert str(offline) in str(raised.value)
    monkeypatch.delenv("ZOO_WEIGHTS")
    with pytest.raises(ZooError, match=r"FOLDER/resnet18.a1_in1k/model.safetensors, and set ZOO_WEIGHTS"):
        image_model("resnet18", "resnet18.a1_in1k")


def test_damaged_weights_are_refused(offline):
    put(offline)
    with pytest.raises(ZooError, match="damaged") as raised:
        image_model("resnet18")
    assert str(offline) in str(raised.value)
    with pytest.raises(ZooError, match=r"Cannot read .* as safetensors"):
        image_model("resnet18", offline)


@pytest.mark.parametrize("weights", ["resnet50.a1_in1k", "absent.safetensors", True])
def test_weights_that_are_no_file_and_no_name_are_refused(offline, weights):
    with pytest.raises(ZooError, match=rf"'{weights}'.*'resnet18.a1_in1k'"):
        image_model("resnet18", weights)


@pytest.mark.hub
def test_vgg_leaves_its_dense_layers_on_disk_and_takes_flow_and_inserts():
    seen = {}

    def note(stage, x):
        seen[stage] = x.shape[1]
        return x

    stacks = keras.Input((64, 64, 10), dtype="uint8")
    tracemalloc.start()
    try:
        model = keras.Model(stacks, image_features(stacks, "vgg16", insert=note, peak=True, prefix="flow_"))
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
    assert seen == dict(zip(STAGES, (16, 8, 4, 2), strict=True))
    assert model.output_shape == (None, 512) and not model.trainable_weights
    assert model.count_params() == 14_714_688 + 7 * 9 * 64
    with safetensors.safe_open(fetch(BACKBONES["vgg16"].weights), "numpy") as file:
        mean = file.get_tensor("features.0.weight").mean(1).transpose(1, 2, 0)
    np.testing.assert_allclose(model.get_layer("flow_features_0").kernel.numpy()[:, :, 9], mean)


def test_vgg_takes_small_images_but_its_classifier_does_not():
    images = keras.Input((12, 20, 3), dtype="uint8")
    assert image_features(images, "vgg16", None).shape == (None, 512)
    with pytest.raises(ZooError, match="224"):
        image_features(images, "vgg16", None, classify=True)


def test_minmax_scales_each_image_alone_and_survives_a_constant_one():
    pixels = np.random.default_rng(0).integers(40, 90, (3, 32, 32, 3), np.uint8)
    pixels[1], pixels[2] = pixels[1] * 2, 77
    images = keras.Input(pixels.shape[1:], dtype="uint8")
    model = keras.Model(images, image_features(images, "resnet18", None, scaling="minmax"))
    expected = [(image - image.min()) / max(np.ptp(image), 1) for image in pixels]
    np.testing.assert_allclose(model.get_layer("normalize")(pixels), expected, atol=1e-6)
    floats = tf.Variable(pixels.astype("float32"))
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(MinMaxPixels()(floats))
    assert np.isfinite(tape.gradient(total, floats)).all()
    with pytest.raises(ZooError, match="Did you mean 'minmax'"):
        image_features(images, "resnet18", None, scaling="min-max")
