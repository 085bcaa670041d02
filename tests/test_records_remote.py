"""Records on a store, through the one that TensorFlow keeps in memory."""

import json
import uuid

import numpy as np
import pytest

import zoo
from tests.toys import write_colours
from zoo import storage
from zoo.cli import inspect
from zoo.records import pipeline, shards
from zoo.records.unlabelled import unlabelled_clips
from zoo.remote import Url


@pytest.fixture
def out():
    place = storage.locate(f"ram://{uuid.uuid4().hex}/records")
    yield place
    place.parent.remove()


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return write_colours(tmp_path_factory.mktemp("videos"), 3, ["blue", "red"])


def contents(folder):
    return {name: (folder / name).read_bytes() for name in storage.files_in(folder)}


def frames(records):
    spec = zoo.InputSpec(2, (8, 8))
    return next(pipeline.batches(pipeline.centre_looks(records.index, spec), {"x": spec}, 99))["x"]


def cut(patch, method, when):
    original = getattr(Url, method)

    def guarded(self, *rest):
        if when(self):
            raise KeyboardInterrupt
        return original(self, *rest)

    patch.setattr(Url, method, guarded)


def test_a_store_gets_the_files_that_a_disk_does(colour_videos, colour_records, out, news):
    assert contents(zoo.convert(colour_videos, str(out)).path) == contents(colour_records.path)
    zoo.convert(colour_videos, str(out))
    assert "Reusing" in news.text


def test_training_scoring_and_inspecting_take_a_url(colour_videos, out, capsys):
    zoo.convert(colour_videos, str(out))
    zoo.train(str(out), "toy-frozen", name="remote")
    assert zoo.evaluate("remote", str(out))["top1"] == 1
    capsys.readouterr()
    inspect.command.invoke([str(out), "--json"])
    assert json.loads(capsys.readouterr().out)["videos"] == 24


def test_unlabelled_records_may_be_remote(colour_records, out, tmp_path):
    zoo.convert(write_colours(tmp_path, 2, first_seed=50), out)
    assert len(unlabelled_clips(str(out), colour_records)) == 6


@pytest.mark.parametrize("last", ["clips-test", "index", "manifest"])
def test_a_cut_conversion_is_invisible_and_resumes(videos, out, tmp_path, monkeypatch, last):
    expected = contents(zoo.convert(videos, tmp_path / "whole").path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        cut(patch, "upload", lambda url: url.name.startswith(last))
        zoo.convert(videos, out)
    with pytest.raises(zoo.ZooError, match=r"no manifest\.json"):
        zoo.Records(out)
    written, original = [], shards.write_shard
    monkeypatch.setattr(shards, "write_shard", lambda *given: written.append(given) or original(*given))
    assert contents(zoo.convert(videos, out).path) == expected
    assert len(written) <= (3 if last == "clips-test" else 0)


def test_earlier_records_stay_until_the_new_ones_are_whole(videos, out, tmp_path, monkeypatch):
    before = frames(zoo.convert(videos, out))
    for quality in (5, 10):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            cut(patch, "upload", lambda url: url.name == "manifest.json")
            zoo.convert(videos, out, quality=quality)
        np.testing.assert_array_equal(frames(zoo.Records(out)), before)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        cut(patch, "remove", lambda url: url.name.startswith("clips"))
        zoo.convert(videos, out, quality=10)
    local = zoo.convert(videos, tmp_path / "local", quality=10)
    np.testing.assert_array_equal(frames(zoo.Records(out)), frames(local))
    assert len(contents(zoo.convert(videos, out, quality=10).path)) == len(contents(local.path))


@pytest.mark.parametrize("name", ["notes.txt", "index.json", "more/a.txt"])
def test_a_users_files_are_left_alone(videos, out, name):
    (out / name).write_bytes(b"mine")
    with pytest.raises(zoo.ZooError, match="did not write"):
        zoo.convert(videos, out)
    assert contents(out) == {name: b"mine"}


def test_a_lost_shard_is_named_and_made_again(videos, out):
    shard = storage.locate(zoo.convert(videos, out).index[0].shard)
    shard.remove()
    with pytest.raises(zoo.ZooError, match=shard.name):
        zoo.Records(out)
    assert len(frames(zoo.convert(videos, out))) == 6


def test_a_url_with_nothing_there_is_named(out):
    with pytest.raises(zoo.ZooError, match=f"{out} does not exist"):
        zoo.train(str(out), "toy-frozen")
