from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

import tests.toys  # noqa: F401
import zoo
from zoo import hardware, registry

SMALL_TSN = {"backbone": "resnet18", "size": 64, "frames": 3, "non_local": 1}


def add(name="gym"):
    return registry.add(name, lambda folder: folder.mkdir())


def clips_for(model):
    return np.random.default_rng(0).integers(0, 256, (2, *model.spec.shape), np.uint8)


def test_numbers_start_at_one_and_are_never_reused():
    assert [add().number, add().number] == [1, 2]
    registry.remove("gym:2")
    assert add().number == 3
    registry.remove("gym")
    assert registry.names() == []
    assert add().number == 4


def test_simultaneous_saves_get_different_numbers():
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: add().number, range(16))) == list(range(1, 17))


def test_a_name_means_the_promoted_version_else_the_newest():
    add(), add()
    assert registry.find("gym").number == 2
    registry.promote("gym:1")
    add()
    assert [registry.find(name).number for name in ("gym", "gym:3")] == [1, 3]
    with pytest.raises(zoo.ZooError, match="promoted"):
        registry.remove("gym:1")
    with pytest.raises(zoo.ZooError, match="no version 9"):
        registry.find("gym:9")


def test_a_failed_save_leaves_nothing():
    def write(folder):
        folder.mkdir()
        raise OSError(28, "No space left on device")

    with pytest.raises(zoo.ZooError, match="No space"):
        registry.add("gym", write)
    assert list(registry.root().iterdir()) == []


@pytest.mark.parametrize("name", ["", "../up", "a/b", "gym:1", ".hidden", "two words", "NUL"])
def test_a_name_is_one_plain_folder(name):
    with pytest.raises(zoo.ZooError, match="cannot name"):
        add(name)


@pytest.mark.hub
def test_every_loader_gives_the_keras_models_answer():
    model = zoo.build("tsn", ["a", "b", "Café"], **SMALL_TSN)
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.03, weight.shape))
    version, clips = zoo.save(model, "gym"), clips_for(model)
    expected = model.predict(clips, verbose=0)
    served = tf.saved_model.load(str(version.path)).signatures["serving_default"](frames=tf.constant(clips))
    assert served["classes"].numpy().tolist() == [[b"a", b"b", "Café".encode()]] * 2
    np.testing.assert_allclose(served["probabilities"], tf.nn.softmax(expected), atol=1e-4)
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        meta = tf.compat.v1.saved_model.load(session, ["serve"], str(version.path))
        signature = meta.signature_def["serving_default"]
        by_session = session.run(signature.outputs["logits"].name, {signature.inputs["frames"].name: clips})
    rebuilt = zoo.build("tsn", weights="gym:1").predict(clips, verbose=0)
    for logits in (
        served["logits"],
        by_session,
        zoo.load(version.path, "float32").engine({"frames": clips})["logits"],
        rebuilt,
    ):
        np.testing.assert_allclose(logits, expected, atol=1e-4)
    if hardware.cpu_has_bfloat16():
        assert 1e-5 < np.abs(zoo.load("gym").engine({"frames": clips})["logits"] - expected).max() < 0.05


def test_a_version_starts_a_model_with_other_classes():
    first = zoo.build("toy", ["a", "b"], width=5)
    zoo.save(first, "gym")
    second = zoo.build("toy", ["x", "y"], weights="gym")
    np.testing.assert_array_equal(second.get_weights()[0], first.get_weights()[0])
    assert not np.array_equal(second.get_weights()[-2], first.get_weights()[-2])
    with pytest.raises(zoo.ZooError, match="no weights that fit"):
        zoo.build("toy", weights="gym", width=4)


def test_a_model_with_nan_weights_is_not_saved():
    model = zoo.build("toy", 2)
    model.weights[0].assign(model.weights[0] * np.nan)
    with pytest.raises(zoo.ZooError, match="NaN"):
        zoo.save(model, "gym")


@pytest.mark.parametrize("file", ["saved_model.pb", "model.weights.h5", "card.json"])
def test_a_damaged_file_is_named(file):
    path = zoo.save(zoo.build("toy", 2), "gym").path / file
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(zoo.ZooError, match=file):
        zoo.load("gym", engine="tensorflow"), zoo.build("toy", weights="gym")
