import importlib.util
import shutil
import sys

import pytest

import zoo
from tests.toys import write_colours
from zoo import storage
from zoo.cli import convert
from zoo.records import conversion, shards, survey

needs_beam = pytest.mark.skipif(not importlib.util.find_spec("apache_beam"), reason="Beam is not installed")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in storage.files_in(folder)}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = write_colours(tmp_path_factory.mktemp("videos"), 3, ["blue", "red"])
    (folder / "red/bad.mp4").write_text("not a video")
    return folder


@pytest.fixture
def expected(videos, tmp_path, monkeypatch):
    """What the local path writes. After that, it cannot be taken."""
    written = contents(zoo.convert(videos, tmp_path / "local", flow="dis").path)
    monkeypatch.delattr(conversion, "_write_here")
    monkeypatch.delattr(conversion, "measure_here")
    return written


@needs_beam
@pytest.mark.parametrize("mode", ["in_memory", "multi_processing"])
def test_beam_writes_the_same_bytes(videos, expected, tmp_path, mode):
    options = f"--runner=DirectRunner --direct_running_mode={mode} --direct_num_workers=1"
    convert.command.invoke([str(videos), str(tmp_path / "out"), "--flow", "dis", "--beam", options])
    assert contents(tmp_path / "out") == expected


@needs_beam
def test_a_failed_run_resumes_on_a_store(videos, expected, tmp_path, monkeypatch):
    out, written, original = f"ram://{tmp_path.name}/records", [], shards.write_shard

    def write_shard(path, *rest):
        if len(written) == budget:
            raise zoo.ZooError("The worker is lost.")
        written.append(path.name)
        return original(path, *rest)

    monkeypatch.setattr(shards, "write_shard", write_shard)
    budget = 2
    with pytest.raises(zoo.ZooError, match="worker is lost"):
        zoo.convert(videos, out, flow="dis", beam=["--direct_num_workers=1"])
    budget = 99
    monkeypatch.delattr(survey, "measure")
    assert contents(zoo.convert(videos, out, flow="dis", beam=True).path) == expected
    assert len(written) == len(set(written)) == 6


@needs_beam
def test_videos_that_a_worker_cannot_see_are_not_skipped(videos, tmp_path):
    from zoo.records.sources import plan_conversion

    planned = plan_conversion(shutil.copytree(videos, tmp_path / "in"), tmp_path / "out", beam=True)
    shutil.rmtree(tmp_path / "in/red")
    with pytest.raises(zoo.ZooError, match="Mount the videos"):
        planned.run()


@needs_beam
@pytest.mark.parametrize("beam", ["DirectRunner", "--runner=Nonesuch", "--a='", "--direct_num_workers=x", 3])
def test_wrong_options_are_refused(videos, tmp_path, beam):
    with pytest.raises(zoo.ZooError, match="--beam"):
        zoo.convert(videos, tmp_path / "out", beam=beam)


def test_the_extra_is_named_where_it_is_absent(videos, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "apache_beam", None)
    with pytest.raises(zoo.ZooError, match=r"\[beam\]"):
        zoo.convert(videos, tmp_path / "out", beam=True)
