"""A file that is cut short, or has a flipped bit, is named or made again. It never gives a wrong result."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import tests.toys  # noqa: F401
import zoo
from zoo import registry, storage, weights
from zoo.features.extraction import CentreFeatures
from zoo.training.checkpoint import Checkpoint
from zoo.training.cluster import choose_strategy
from zoo.training.team import Team


@pytest.fixture(params=["cut", "flipped"])
def damage(request):
    def harm(path, inside=None):
        """Strike in the middle, or where the bytes `inside` are."""
        content = bytearray(path.read_bytes())
        place = len(content) // 2 if inside is None else content.index(inside) + 2
        content[place] ^= 1
        path.write_bytes(content[:place] if request.param == "cut" else content)
        return re.escape(path.name)

    return harm


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A version, and the bytes of one of its weights, whose change no parser would notice."""
    model = zoo.build("toy", 3)
    model.get_layer("classifier").bias.assign(bias := np.float32([0.123, 0.456, 0.789]))
    return zoo.export(model, tmp_path_factory.mktemp("original") / "version").path, bias.tobytes()


@pytest.fixture
def version(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "version")


@pytest.mark.parametrize(
    ("file", "use"),
    [
        (registry.GRAPH, lambda version: zoo.load(version, engine="tensorflow")),
        (registry.WEIGHTS, lambda version: zoo.build("toy", weights=version)),
        (registry.LITE, lambda version: zoo.load(version, engine="litert")),
        (registry.LITE, lambda version: zoo.export(version, version.with_name("out.tflite"))),
        (registry.WEIGHTS, lambda version: zoo.export(version, version.with_name("out"))),
    ],
)
def test_a_versions_file_is_named(version, original, damage, file, use):
    if file == registry.LITE:
        pytest.importorskip("ai_edge_litert")
    with pytest.raises(zoo.ZooError, match=f"{damage(version / file, original[1])} is damaged"):
        use(version)
    assert [entry.name for entry in version.parent.iterdir()] == ["version"]


def test_a_version_with_no_checksums_opens_and_names_what_will_not_parse(version, damage):
    (version / registry.CHECKSUMS).unlink()
    assert zoo.load(version).classes == zoo.build("toy", weights=version).card.classes
    with pytest.raises(zoo.ZooError, match=damage(version / registry.GRAPH, b"Softmax")):
        damage(version / registry.GRAPH, b"MatMul")
        zoo.load(version, engine="tensorflow")
    with pytest.raises(zoo.ZooError, match=damage(version / registry.WEIGHTS, b"HDF")):
        zoo.build("toy", weights=version)


def test_a_litert_export_is_named(original, damage, tmp_path):
    pytest.importorskip("ai_edge_litert")
    path = zoo.export(original[0], tmp_path / "gym.tflite").path
    with pytest.raises(zoo.ZooError, match=f"{damage(path, original[1])} is damaged"):
        zoo.load(path)


def test_a_damaged_download_is_fetched_again(original, damage, monkeypatch, tmp_path):
    monkeypatch.setenv("ZOO_REGISTRY", f"ram://{tmp_path.name}/models")
    version = registry.add("gym", lambda folder: shutil.copytree(original[0], folder))
    with pytest.raises(zoo.ZooError, match=damage(version.file(registry.GRAPH), original[1])):
        zoo.load("gym", engine="tensorflow")
    assert len(zoo.load("gym", engine="tensorflow").classes) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Hugging Face's cache has no links there")
def test_published_weights_with_no_known_checksum_are_named(tmp_path, damage, monkeypatch):
    blob, link = tmp_path / hashlib.sha256(b"weights").hexdigest(), tmp_path / "model.safetensors"
    blob.write_bytes(b"weights")
    link.symlink_to(blob)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: str(link))
    record = weights.Pretrained("any", (link.name,), None, "MIT", (), (), repo="zoo/any")
    assert weights.fetch(record) == link
    with pytest.raises(zoo.ZooError, match=f"{damage(link)} is damaged"):
        weights.fetch(record)


def test_cached_features_are_made_again(colour_records, damage):
    model, clips = zoo.build("toy-frozen", 3), colour_records.index[:3]
    features = CentreFeatures(model, "features")
    features.compute(clips)
    expected = features.read(clips)
    file = min(storage.cache("features").glob("*/*.safetensors"))
    with pytest.raises(zoo.ZooError, match=damage(file, file.read_bytes()[-20:])):
        features.read(clips)
    next_run = CentreFeatures(model, "features")
    next_run.compute(clips)
    np.testing.assert_array_equal(next_run.read(clips), expected)


def test_a_checkpoint_is_named_and_not_resumed(tmp_path, damage, news):
    checkpoint = Checkpoint(tmp_path / "run.safetensors", Team(choose_strategy(None)))
    checkpoint.save({"step": 3}, lambda: {"model": [np.arange(999.0)]})
    assert checkpoint.load()[1]["model"][0].tolist() == list(range(999))
    name = damage(checkpoint.path)
    assert checkpoint.load() is None and re.search(name, news.text)


@pytest.fixture
def records(colour_records, tmp_path):
    return zoo.Records(shutil.copytree(colour_records.path, tmp_path / "records"))


@pytest.mark.parametrize(
    "use",
    [
        lambda path: zoo.train(path, "toy", epochs=1),
        lambda path: zoo.train(path, "toy-frozen"),
        lambda path: zoo.evaluate(zoo.build("toy", ["blue", "green", "red"]), path, "train"),
        lambda path: (model := zoo.build("toy", 3)).fit(zoo.dataset(path, "train", model), verbose=0),
    ],
    ids=["descent", "probe", "evaluate", "fit"],
)
def test_a_shard_is_named(records, damage, use):
    with pytest.raises(zoo.ZooError, match=damage(Path(records.clips("train")[0].shard))):
        use(records.path)


def test_an_index_is_named_and_made_again(records, colour_videos, damage):
    with pytest.raises(zoo.ZooError, match=damage(records.path / "index.json", b'"green"')):
        zoo.Records(records.path)
    assert zoo.convert(colour_videos, records.path).index == records.index


def test_a_manifest_or_a_state_that_lacks_a_field_is_named(records):
    del records.manifest["options"]
    (records.path / "manifest.json").write_text(json.dumps(records.manifest))
    with pytest.raises(zoo.ZooError, match=r"manifest\.json"):
        zoo.Records(records.path)
    version = registry.add("gym", Path.mkdir)
    version.path.with_name("state.json").write_text('{"last": 1}')
    with pytest.raises(zoo.ZooError, match=r"state\.json"):
        registry.find("gym")
