import cv2
import numpy as np
import pytest

from tests.clips import moving_square, write_video
from zoo import hardware, video
from zoo.errors import ZooError
from zoo.video import movie, picking, skimming
from zoo.video.container import Container

UNEVEN = np.cumsum(np.random.default_rng(0).choice([0.01, 0.04, 0.3], 120))
OPEN_GOP = {"x264-params": "keyint=12:min-keyint=12:scenecut=0:open-gop=1:bframes=3:b-adapt=0"}
B_FRAMES = {"g": "12", "bf": "2"}
HEVC = {"codec": "libx265", "options": {"x265-params": "keyint=12:log-level=none"}}
INDEX_FIRST = {"muxer_options": {"movflags": "faststart"}}  # or nothing of a cut file could be read
KINDS = {
    "b_frames.mp4": {"options": B_FRAMES, **INDEX_FIRST},
    "no_b_frames.flv": {"options": {"g": "12", "bf": "0"}},
    "open_gop.mkv": {"options": OPEN_GOP},
    "open_gop.mov": {"options": OPEN_GOP, **INDEX_FIRST},
    "open_gop.ts": {"options": OPEN_GOP},
    "open_gop.avi": {"options": OPEN_GOP},
    "open_gop.h264": {"options": OPEN_GOP},
    "refresh.mkv": {"options": {"x264-params": "keyint=12:intra-refresh=1:bframes=0"}},
    "uneven.mkv": {"options": B_FRAMES, "times": UNEVEN + 5},
    "uneven.mp4": {"options": B_FRAMES, "times": UNEVEN, **INDEX_FIRST},
    "fragments.mp4": {"options": B_FRAMES, "muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mp4": {**HEVC, **INDEX_FIRST},
    "hevc.mkv": HEVC,
    "mpeg4.avi": {"codec": "mpeg4", "options": B_FRAMES},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": B_FRAMES},
    "vp9.webm": {"options": {"g": "12", "cpu-used": "8"}},
}


def assert_sample_matches_frames(path, short_side=None, rounds=12):
    times, pictures = zip(*video.frames(path, short_side=short_side), strict=True)
    starts = [round(seconds * 1e6) for seconds in times]
    duration = video.probe(path).duration
    rng = np.random.default_rng(0)
    choices = [np.array([0, 0, duration + 9]), np.array(times), np.array(times[1::13] or [1]) - 2e-6]
    choices += [np.sort(rng.uniform(0, duration, 4)) for _ in range(rounds)]
    for chosen in choices:
        told = []
        got = video.sample(path, lambda d, c=chosen, t=told: t.append(d) or c, short_side=short_side)
        expected = np.searchsorted(starts, [round(t * 1e6) for t in chosen], "right") - 1
        assert told == [duration]
        assert np.array_equal(got, [pictures[index] for index in expected]), (path, chosen)


def write_kind(folder, name):
    return write_video(folder / name, moving_square(120), **KINDS[name])


@pytest.mark.parametrize("name", KINDS)
def test_sample_matches_frames(tmp_path, name, news):
    path = write_kind(tmp_path, name)
    assert_sample_matches_frames(path)
    times = [seconds for seconds, _ in video.frames(path)]
    expected = UNEVEN - UNEVEN[0] if "uneven" in name else np.arange(120) / 25
    np.testing.assert_allclose(times, expected, atol=1e-3)
    info = video.probe(path)
    assert (info.frame_count, info.duration) == (120, pytest.approx(expected[-1] + 0.04, abs=1e-3))
    assert not news.records


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("harm", ["cut", "overwritten"])
def test_sample_matches_frames_of_a_harmed_file(tmp_path, name, harm):
    path = write_kind(tmp_path, name)
    data = path.read_bytes()
    place = len(data) * 2 // 3
    rest = np.random.default_rng(0).bytes(300) + data[place + 300 :] if harm == "overwritten" else b""
    path.write_bytes(data[:place] + rest)
    assert_sample_matches_frames(path)


def test_a_stream_joined_in_the_middle(tmp_path):
    path = write_kind(tmp_path, "open_gop.ts")
    path.write_bytes(path.read_bytes()[188 * 30 :])
    assert_sample_matches_frames(path)


def test_a_file_too_large_to_keep_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(movie, "_KEPT_BYTES", 2000)
    assert_sample_matches_frames(write_kind(tmp_path, "open_gop.ts"))


INDEXED = [name for name in KINDS if name.endswith((".mp4", ".mov", ".mkv", ".webm"))]


@pytest.fixture
def large(monkeypatch):
    """Treat every file as a large one, and jump over the least gap."""
    monkeypatch.setattr(movie, "_KEPT_BYTES", 2000)
    monkeypatch.setattr(skimming, "_NEAR", 0)


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("kept", [1, 2 / 3])
def test_skimming_a_large_file_matches_frames(tmp_path, name, kept, large, news):
    path = write_kind(tmp_path, name)
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * kept)])
    assert_sample_matches_frames(path)
    assert kept < 1 or not news.records


@pytest.mark.parametrize("name", ["b_frames.mp4", "open_gop.mov", "open_gop.mkv", "vp9.webm"])
def test_little_of_a_large_file_is_read(tmp_path, name, large, monkeypatch):
    path = write_video(tmp_path / name, moving_square(600), **KINDS[name])
    packets, read = Container.packets, []

    def counting(*arguments):
        return (read.append(packet.pts) or packet for packet in packets(*arguments))

    monkeypatch.setattr(Container, "packets", counting)
    video.sample(path, lambda duration: np.array([0.3, 0.8]) * duration)
    assert 0 < len(read) < 250


@pytest.mark.parametrize("name", KINDS)
def test_runs_shared_among_decoders_match_frames(tmp_path, name, monkeypatch):
    monkeypatch.setattr(picking, "_SHARED_PIXELS", 0)
    monkeypatch.setattr(hardware, "cores", lambda: 3)
    assert_sample_matches_frames(write_kind(tmp_path, name), rounds=6)


def test_frames_large_enough_for_threads(tmp_path):
    path = write_video(tmp_path / "a.mp4", moving_square(40, 480, 640), options=OPEN_GOP)
    assert_sample_matches_frames(path, short_side=120, rounds=4)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "refresh.mkv"])
def test_sample_decodes_a_small_part(tmp_path, name, monkeypatch):
    path = write_kind(tmp_path, name)
    decode, fed = picking.decode, []

    def counting(container, packets, *rest):
        return decode(container, (fed.append(packet.pts) or packet for packet in packets), *rest)

    monkeypatch.setattr(picking, "decode", counting)
    video.sample(path, lambda duration: np.array([0.9 * duration]))
    assert 0 < len(fed) < 60


def test_a_folder_with_unreadable_pictures(tmp_path):
    for index, pixels in enumerate(moving_square(30)):
        cv2.imwrite(str(tmp_path / f"{index}.png"), pixels)
    for index in (0, 7, 8, 29):
        (tmp_path / f"{index}.png").write_bytes(b"")
    assert_sample_matches_frames(tmp_path, short_side=24)


def test_no_times_is_an_error(tmp_path):
    with pytest.raises(ZooError, match="one or more"):
        video.sample(write_kind(tmp_path, "mpeg4.avi"), lambda _: np.array([]))
