"""Jobs that are killed, or whose disk fills: nothing half-written shows, and running again finishes."""

import os
import random
import shutil

import h5py
import numpy as np
import pytest

import zoo
from tests import faults
from tests.faults import Fault, forks, run
from tests.toys import write_colours
from zoo import registry

pytestmark = forks
KINDS = ("kill", "tear", "fill")
# Set it to try more moments than the suite has time for.
EFFORT = int(os.environ.get("ZOO_TEST_FAULTS", 1))


def visible(path):
    """What a reader finds there."""
    files = [path] if path.is_file() else path.rglob("*")
    named = {file.relative_to(path): file for file in files if file.is_file()}
    return {
        name: file.read_bytes()
        for name, file in named.items()
        if not any(part.startswith(".") for part in name.parts)
    }


def litter(folder):
    """An empty mark or lock in the zoo's own cache does no harm, and the next run there takes it away."""
    hidden = [path for path in folder.rglob(".*") if ".holders" not in path.parts]
    return [str(path) for path in hidden if not path.match("home/cache/*/.*.lock")]


def survive(job, arguments, folder, look, allowed, moments):
    """Strike copies of `folder`. `look` reads one, and `allowed` judges that beside an unharmed run's."""
    folder.mkdir(exist_ok=True)
    unharmed = shutil.copytree(folder, folder.with_name("unharmed"))
    ending = run(job, unharmed, *arguments)
    assert ending.how == "done", ending.result
    expected, chance, endings = look(unharmed), random.Random(0), set()
    assert expected
    for kind in KINDS:
        count = min(moments * EFFORT, ending.operations)
        for operation in chance.sample(range(1, ending.operations + 1), count):
            fault = Fault(kind, operation)
            copy = shutil.copytree(folder, folder.with_name(f"{kind}-{operation}"))
            struck = run(job, copy, *arguments, fault=fault)
            endings.add(struck.how)
            assert struck.how in ("done", "refused" if kind == "fill" else "killed"), (fault, struck.result)
            assert struck.how != "refused" or "Cannot write" in struck.result, (fault, struck.result)
            assert allowed(look(copy), expected), fault
            again = run(job, copy, *arguments)
            assert again.how == "done", (fault, again.result)
            assert look(copy) == expected, fault
            assert litter(copy) == [], fault
            shutil.rmtree(copy)
    assert endings - {"done"}


@pytest.mark.parametrize("replacing", [False, True])
def test_converting(tmp_path, replacing):
    videos, folder = write_colours(tmp_path / "videos", 3, ["blue", "red"]), tmp_path / "start"
    before = visible(zoo.convert(videos, folder / "out", quality=20).path) if replacing else {}

    def look(copy):
        return visible(copy / "out")

    survive(faults.convert, [videos], folder, look, lambda found, new: found in (before, new), 4)


def test_caching_features(tmp_path, colour_records):
    def look(copy):
        return visible(copy / "home/cache/features")

    def allowed(found, expected):
        return found.items() <= expected.items()

    survive(faults.cache, [colour_records], tmp_path / "start", look, allowed, 2)


def test_a_disk_that_is_full_before_training_starts_is_a_users_error(tmp_path, colour_records):
    ending = run(faults.train, tmp_path, colour_records, fault=Fault("fill", 1))
    assert ending.how == "refused" and "Cannot write" in ending.result, ending.result


def test_training(tmp_path, colour_records):
    def look(copy):
        """The weights of the versions, each of which must open. A job that did register does so again."""
        found = set()
        for folder in copy.glob("home/registry/gym/[0-9]*"):
            zoo.load(folder, clips=1)
            with h5py.File(registry.find(folder).file(registry.WEIGHTS)) as file:
                file.visit((names := []).append)
                found.add(b"".join(np.array(file[name]).tobytes() for name in names if name[-1].isdigit()))
        return found

    survive(faults.train, [colour_records], tmp_path / "start", look, set.issubset, 1)


@pytest.mark.parametrize("name", ["copy", "copy.tflite"])
def test_exporting_over_an_earlier_export(tmp_path, name):
    if name.endswith(".tflite"):
        pytest.importorskip("ai_edge_litert")
    old, new = (zoo.save(zoo.build("toy", count), "gym") for count in (2, 3))
    before = visible(zoo.export(old, tmp_path / "start" / name).path)

    def look(copy):
        return visible(copy / name)

    survive(
        faults.export, [new, name], tmp_path / "start", look, lambda found, new: found in (before, new), 8
    )


def test_saves_from_several_processes_get_different_versions(tmp_path):
    waits = [faults.start(faults.add_versions, tmp_path, 25) for _ in range(4)]
    owners = {number: owner for owner, numbers in (wait().result for wait in waits) for number in numbers}
    assert sorted(owners) == list(range(1, 101))
    for number, owner in owners.items():
        assert (tmp_path / f"home/registry/gym/{number}/owner").read_text() == str(owner)
    assert litter(tmp_path) == []
