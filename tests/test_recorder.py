"""Recording: the cutting on made-up times, and the whole against a real RTSP server."""

import _thread
import csv
import os
import shutil
import threading
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

import zoo
from benchmarks import rtsp_camera
from tests.clips import write_video
from zoo import ZooError, video
from zoo.cli.main import run
from zoo.records import camera_threads
from zoo.records.cameras import name_views
from zoo.records.cutting import Cutter
from zoo.records.footage import Footage
from zoo.records.recorder import is_live, record_beside, record_views

RATE, LOOP, PASSWORD = 10, 256, "hunter#2x"


def counter(number):
    """Eight stripes, one for each bit."""
    bits = np.unpackbits(np.uint8([number % LOOP]))
    return np.broadcast_to((255 * bits).repeat(8)[None, :, None], (47, 64, 3)).copy()


def counts(path):
    """Each frame's second and number."""
    return [(at, int(np.packbits(frame[20, 4::8, 0] > 127)[0])) for at, frame in video.frames(path)]


def recordings(table):
    found = defaultdict(dict)
    with table.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            found[row["recording"]][row["view"]] = table.parent / row["video"]
    return found


def videos(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.suffix not in (".csv", ".lock") and path.is_file()
    }


def cut(folder, numbers, step=0.1, interrupt_at=None):
    kept = {}
    cutter = Cutter(folder, 1, 5, lambda period, path: kept.update({period: counts(path)}))
    for number in numbers:
        if number == interrupt_at:
            cutter.interrupt()
        cutter.add(number * step - 0.97, counter(number))
    cutter.interrupt()
    assert len(list(folder.iterdir())) == len(kept)
    return kept


def test_a_clip_opens_with_the_frame_shown_at_its_boundary_and_keeps_times(tmp_path):
    kept = cut(tmp_path, range(80))
    assert list(kept) == [0, 1, 2, 3, 4]
    np.testing.assert_allclose(kept[2], [(0, 29), *((0.03 + n / 10, 30 + n) for n in range(10))], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "periods"),
    [
        ({"numbers": range(13, 55)}, [1, 2, 3]),
        ({"numbers": range(80), "interrupt_at": 25}, [0, 2, 3, 4]),
        ({"numbers": range(80), "interrupt_at": 30}, [0, 3, 4]),
        ({"numbers": [*range(22), *range(28, 80)]}, [0, 2, 3, 4]),
        ({"numbers": range(-3, 9), "step": 0.9}, [0, 1, 2, 3, 4]),
    ],
)
def test_only_whole_periods_give_clips(tmp_path, options, periods):
    assert list(cut(tmp_path, **options)) == periods


def test_a_lone_view_is_dropped_and_a_later_run_only_adds(tmp_path):
    def add(footage, began, view):
        draft = tmp_path / f".draft-{began}{view}"
        draft.write_text(f"{began}{view}")
        footage.add(began, view, draft)

    first = Footage(tmp_path, fewest=2)
    for began, view in [(0, "a"), (3, "b"), (3, "a"), (3, "c"), (900, "a"), (900, "c")]:
        add(first, began, view)
    before = videos(tmp_path)
    assert sorted(before.values()) == [b"3a", b"3b", b"3c", b"900a", b"900c"]
    first.table.write_text(first.table.read_text().strip())
    add(Footage(tmp_path, fewest=1), 3, "a")  # as if the clock had been set back
    assert sorted(map(len, recordings(first.table).values())) == [1, 2, 3]
    assert before.items() < videos(tmp_path).items()
    first.table.write_text("video,recording,view,label\n")
    with pytest.raises(ZooError, match="columns"):
        Footage(tmp_path, fewest=1)


def test_views_have_distinct_lasting_names_without_secrets():
    paths = ["1", "2", "live/hunter3", "1?token=hunter4", "1?token=hunter5", "1?token=hunter6"]
    sources = [0, "/dev/video2", *(f"rtsp://admin:{PASSWORD}@cam.local:554/{path}" for path in paths)]
    views = name_views(sources)
    assert len(views) == len(sources) and "hunter" not in str(list(views)) and "admin" not in str(list(views))
    assert views == name_views(sources[::-1])
    assert name_views("rtsp://admin:new@cam.local:554/2").keys() < views.keys()
    with pytest.raises(ZooError, match="twice"):
        name_views([0, "0"])


def test_streams_that_differ_in_their_key_keep_their_views_from_run_to_run():
    sources = [f"rtmp://cam.local/live/hunter{number}" for number in range(3)]
    views = name_views(sources)
    assert views == {view: address for each in sources for view, address in name_views(each).items()}
    assert len(views) == 3 and "hunter" not in repr(views)


def test_cameras_are_told_from_files(tmp_path):
    assert is_live("rtsp://cam.local/1") and is_live([0, "1"])
    assert not is_live(tmp_path) and not is_live([str(tmp_path)])
    for sources in ([], [0, tmp_path], [tmp_path, tmp_path]):
        with pytest.raises(ZooError, match="camera"):
            is_live(sources)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"duration": None}, "Give --duration"),
        ({"duration": 2}, "at least 3"),
        ({"duration": float("nan")}, "duration"),
        ({"duration": 1e12}, "Make room"),
        ({"clip_seconds": 0}, "clip_seconds"),
        ({"quality": 0}, "quality"),
        ({"flow": "fast"}, "flow"),
        ({"person": "10,10,300,300"}, "shares"),
        ({"person": "moving"}, "motion"),
        ({"person": "0.8,0,0.5,1"}, "inside"),
        ({"qualty": 5}, "Did you mean"),
        ({"annotations": "a.csv"}, "no labels"),
        ({"out": "taken"}, "Will not replace"),
    ],
)
def test_mistakes_are_found_before_any_camera_is_opened(tmp_path, monkeypatch, options, message):
    monkeypatch.delattr(camera_threads, "Camera")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken" / "mine").mkdir(parents=True)
    with pytest.raises(ZooError, match=message):
        record_beside(0, **{"out": "new", "duration": 6, **options})
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    """Two addresses of one stream that counts its frames, and one where the server has no stream."""
    if not rtsp_camera.find_server():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(rtsp_camera.MISSING)
    folder, port = tmp_path_factory.mktemp("camera"), rtsp_camera.free_port()
    frames = (counter(number)[:46] for number in range(LOOP))
    path = write_video(folder / "counter.mp4", frames, RATE, options={"g": "5", "bf": "0"})
    with rtsp_camera.serving(path, port, folder, PASSWORD):
        yield [f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/{end}" for end in ("camera", "camera?b", "absent")]


def after_first_clips(monkeypatch, action):
    add, acted = Footage.add, threading.Event()

    def add_and_act(self, *clip):
        add(self, *clip)
        if self.clips and not acted.is_set():
            acted.set()
            action()

    monkeypatch.setattr(Footage, "add", add_and_act)


def test_views_show_the_same_moments_though_one_camera_is_offline(cameras, tmp_path, news):
    found = recordings(record_views(cameras, tmp_path, 4, 1))
    assert 1 <= len(found) <= 4 and len(videos(tmp_path)) == 2 * len(found)
    for views in found.values():
        first, second = ([number for _, number in counts(path)] for path in views.values())
        assert (first[0] - second[0] + 2) % LOOP <= 4
        for numbers in (first, second):
            assert set(np.diff(numbers) % LOOP) == {1} and abs(len(numbers) - RATE - 1) <= 3
    assert "no stream at that path" in news.text and "hunter" not in f"{news.text}{found}"


def test_ctrl_c_keeps_whole_clips_and_the_command_converts_all_runs(cameras, tmp_path, monkeypatch, capfd):
    folder = tmp_path / "room-footage"
    with monkeypatch.context() as patch:
        after_first_clips(patch, _thread.interrupt_main)
        table = record_views(cameras[:2], folder, 90, 1)
    before = videos(folder)
    assert set(before) == {path for views in recordings(table).values() for path in views.values()}
    flags = ["--duration", "3", "--clip_seconds", "1", "--short_side", "32"]
    assert run(["convert", *cameras[:2], str(tmp_path / "room"), *flags]) == 0
    assert before.items() < videos(folder).items()
    index = zoo.Records(tmp_path / "room").index
    listed = {(recording, view) for recording, views in recordings(table).items() for view in views}
    assert {(clip.recording, clip.view) for clip in index} == listed
    assert "hunter" not in str(capfd.readouterr())


def test_a_filling_disk_ends_the_recording_and_keeps_its_clips(cameras, tmp_path, monkeypatch):
    after_first_clips(
        monkeypatch, lambda: monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e6))
    )
    with pytest.raises(ZooError, match="clips so far are kept"):
        record_views(cameras[0], tmp_path, 90, 1)
    assert len(recordings(tmp_path / "views.csv")) == len(videos(tmp_path)) >= 1


def test_too_few_cameras_are_an_error_that_names_the_silent_one(cameras, tmp_path, monkeypatch):
    monkeypatch.setattr(camera_threads, "_CONNECTING", 1)
    with pytest.raises(ZooError, match=r"no picture came from .*\*\*\*@127.0.0.1:\d+/absent"):
        record_views(cameras[1:], tmp_path, 90, 1)
    assert not videos(tmp_path)
