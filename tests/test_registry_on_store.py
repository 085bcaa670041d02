import sys
import uuid

import numpy as np
import pytest

import tests.toys  # noqa: F401
import zoo
from zoo import registry, storage
from zoo.registry import on_store
from zoo.remote import Url


@pytest.fixture(autouse=True)
def store(monkeypatch):
    monkeypatch.setenv("ZOO_REGISTRY", f"ram://{uuid.uuid4().hex}/models")


def add(name="gym"):
    def write(folder):
        (folder / "assets.extra").mkdir(parents=True)
        for file in (registry.CARD, registry.GRAPH, registry.WEIGHTS, "assets.extra/warm"):
            (folder / file).write_text(file)

    return registry.add(name, write)


def test_a_version_on_a_store_predicts_builds_and_exports(colour_videos, tmp_path):
    model = zoo.build("toy", ["a", "b"], precision="float32")
    version = zoo.save(model, "gym")
    clip = colour_videos / "red" / "0.mp4"
    expected = model(zoo.load("gym").read(clip)["frames"][None])[0]
    for reference in ("gym", str(version.path), zoo.export("gym", tmp_path / "copy")):
        scores = dict(zoo.load(reference, "float32").predict(clip))
        np.testing.assert_allclose(np.log(scores["a"] / scores["b"]), expected[0] - expected[1], atol=1e-4)
    again = zoo.build("toy", weights="gym:1")
    assert all(np.array_equal(a, b) for a, b in zip(again.get_weights(), model.get_weights(), strict=True))


def test_promotion_and_removal_keep_their_rules():
    assert [add().number, add().number] == [1, 2]
    registry.promote("gym:1")
    assert registry.find("gym").number == 1
    registry.remove("gym:2")
    assert add().number == 3
    assert [each.number for each in registry.versions("gym")] == [1, 3]


@pytest.mark.parametrize("uploads", range(4))
def test_a_cut_upload_is_never_a_version_and_holds_a_whole_graph_if_anything(monkeypatch, uploads):
    upload, done = Url.upload, []

    def cut(self, source):
        if len(done) == uploads:
            raise KeyboardInterrupt
        done.append(upload(self, source))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Url, "upload", cut)
        add()
    assert registry.names() == []
    assert (registry.root() / "gym/1" / registry.GRAPH).exists() == bool(uploads)
    assert add().number == 2
    if uploads:
        registry.remove("gym:1")
        assert not (registry.root() / "gym/1" / registry.GRAPH).exists()


def test_two_machines_that_want_one_number_get_different_ones(monkeypatch):
    folder, listing, rival = registry.root() / "gym", Url.iterdir, []

    def overtaken(self):
        monkeypatch.setattr(Url, "iterdir", listing)
        rival.append(on_store.claim(folder, after=0))
        return listing(self)

    monkeypatch.setattr(Url, "iterdir", overtaken)
    assert on_store.claim(folder, after=0) != rival[0]


def test_with_a_url_for_home_only_the_registry_is_remote(monkeypatch, tmp_path):
    monkeypatch.delenv("ZOO_REGISTRY")
    monkeypatch.setenv("ZOO_HOME", "ram://bucket/zoo/")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert str(registry.root()) == "ram://bucket/zoo/registry"
    assert storage.home() == tmp_path / ".zoo"


def test_a_store_that_needs_the_extra_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_io", None)
    monkeypatch.setattr("tensorflow.io.gfile.get_registered_schemes", lambda: ["ram"])
    monkeypatch.setenv("ZOO_REGISTRY", "hdfs://nowhere/models")
    with pytest.raises(zoo.ZooError, match=r"\[io\]"):
        registry.names()


def test_a_login_in_a_url_is_refused_and_hidden():
    with pytest.raises(zoo.ZooError, match="holds a login") as caught:
        storage.locate("s3://key:hunter2@bucket/records")
    assert "hunter2" not in str(caught.value)
