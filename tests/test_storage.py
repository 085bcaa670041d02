import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import zoo
from tests.toys import write_colours
from zoo import storage
from zoo.records.sources import as_records, records_or_conversion
from zoo.storage import drafts, swapping


def names(folder):
    return {entry.name for entry in folder.iterdir()}


def test_only_drafts_that_no_process_will_finish_are_swept(tmp_path):
    program = "from zoo.storage.drafts import draft_name; print(draft_name('a' * 12))"
    dead = subprocess.check_output([sys.executable, "-c", program], text=True).strip()
    alive, elsewhere = drafts.draft_name("b" * 12), f".draft-00000000-1-{'c' * 12}"
    forgotten, users = f".draft-00000000-1-{'d' * 12}.json", ".draft-of-my-thesis"
    for name in (dead, alive, elsewhere, forgotten, users):
        (tmp_path / name / "inner").mkdir(parents=True)
    for name in (alive, forgotten, users):
        os.utime(tmp_path / name, (0, 0))
    storage.write_json(tmp_path / "new.json", 1)
    assert names(tmp_path) == {alive, elsewhere, users, "new.json"}


def test_a_lock_admits_one_at_a_time_and_leaves_no_file(tmp_path):
    inside = []

    def enter(_):
        with storage.exclusive(tmp_path / "records"):
            inside.append(None)
            time.sleep(0.001)
            return len(inside), inside.pop()

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(enter, range(120))) == {(1, None)}
    assert names(tmp_path) == set()


def test_without_an_exchange_a_failed_swap_puts_the_old_folder_back(tmp_path, monkeypatch):
    monkeypatch.setattr(swapping, "_exchange", lambda *_: False)
    target = tmp_path / "export"
    for content in ("first", "second"):
        with storage.whole_folder(target) as draft:
            (draft / content).touch()
    with pytest.raises(zoo.ZooError, match="Cannot write"), storage.whole_folder(target) as draft:
        draft.rmdir()
    assert (names(tmp_path), names(target)) == ({"export"}, {"second"})


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot exchange two folders")
def test_a_folder_that_is_replaced_is_never_missing(tmp_path, monkeypatch):
    target, rename, present = tmp_path / "export", Path.rename, []
    (target / "old").mkdir(parents=True)
    monkeypatch.setattr(Path, "rename", lambda *paths: (rename(*paths), present.append(target.exists())))
    with storage.whole_folder(target) as draft:
        (draft / "new").touch()
    assert all(present) and names(target) == {"new"}


def test_cached_records_that_were_used_longest_ago_go_first_unless_in_use(tmp_path, monkeypatch):
    videos, cache = write_colours(tmp_path / "videos", 3, ["blue", "red"]), storage.cache("records")
    in_use = as_records(records_or_conversion(videos)).path
    for age, name in enumerate(["newer", ".cut.partial-0", "oldest"]):
        (cache / name).mkdir()
        (cache / name / "shard").write_bytes(bytes(10**6))
        os.utime(cache / name, (10 - age, 10 - age))
    os.utime(in_use, (0, 0))
    monkeypatch.setenv("ZOO_CACHE_GB", "1.9e-3")
    second = as_records(records_or_conversion(videos, quality=50)).path
    assert names(cache) == {".holders", in_use.name, second.name, "newer"}


@pytest.mark.parametrize("setting", ["lots", "nan", "-1"])
def test_a_cache_limit_must_be_a_size(monkeypatch, setting):
    monkeypatch.setenv("ZOO_CACHE_GB", setting)
    with pytest.raises(zoo.ZooError, match="ZOO_CACHE_GB"):
        storage.cache_limit()


def test_a_cache_keeps_an_entry_only_while_its_owner_lives(monkeypatch):
    class Owner:
        pass

    monkeypatch.setenv("ZOO_CACHE_GB", "0")
    (entry := storage.cache("features") / "in use").mkdir(parents=True)
    (entry / "item").write_text("values")
    storage.hold(entry, owner := Owner())
    storage.make_room(entry.with_name("other"), 1)
    assert entry.exists()
    del owner
    storage.make_room(entry.with_name("other"), 1)
    assert not entry.exists()
