"""Labels and events written on a copy of a video."""

import json
import signal

import av
import numpy as np
import pytest

from tests import stand_ins
from tests.clips import moving_square, write_video
from zoo import video
from zoo.cli.main import run
from zoo.errors import ZooError
from zoo.inference import loading
from zoo.inference.events import Event
from zoo.inference.predictor import Prediction
from zoo.pictures import overlays
from zoo.pictures.overlays import overlay

LABEL = [Prediction("waving", 0.9), Prediction("other", 0.1)]


def flat(count, colour=(120, 120, 120), height=96, width=128):
    return np.full((count, height, width, 3), colour, np.uint8)


def written_on(path):
    """The seconds of the frames that are not of one colour."""
    return [round(seconds, 3) for seconds, pixels in video.frames(path) if np.ptp(pixels[..., 1]) > 12]


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(loading, "load", lambda **_: stand_ins.timed())
    monkeypatch.chdir(tmp_path)
    write_video("door.mp4", stand_ins.lit(5, (2, 4)), 20)
    return lambda line: (run([*line.split(), "--model=any"]), *capsys.readouterr())


def test_the_copy_keeps_uneven_times_and_colours(tmp_path):
    times = [0, 0.04, 0.05, 0.5, 0.533, 2, 2.04]
    source = write_video(tmp_path / "a.mkv", flat(7, (200, 60, 30)), times=times, options={"bf": "0"})
    out = overlay(source, tmp_path / "out.mp4", LABEL)
    assert written_on(out) == times
    assert video.probe(out).duration == pytest.approx(video.probe(source).duration, abs=1e-3)
    for _, pixels in video.frames(out):
        np.testing.assert_allclose(pixels[48:].mean((0, 1)), (200, 60, 30), atol=5)


def test_odd_sides_gain_a_line_and_stay_in_the_common_format(tmp_path):
    frames = moving_square(3, 95, 127)
    source = write_video(tmp_path / "a.mp4", frames, pix_fmt="yuv444p", options={"crf": "0"})
    out = overlay(source, tmp_path / "out.mp4", [])
    with av.open(out) as file:
        (stream,) = file.streams
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
    copy = video.probe(out).first_frame
    assert copy.shape == (96, 128, 3) and np.abs(copy[:95, :127] - frames[0].astype(int)).mean() < 5


@pytest.mark.parametrize(("name", "codec", "start"), [("a.mp4", "aac", 0), ("a.mkv", "pcm_s16le", 3)])
def test_sound_stays_with_its_frames(tmp_path, name, codec, start):
    seconds = np.arange(32000) / 16000
    beep = (np.sin(2 * np.pi * 440 * seconds) * ((seconds >= 1) & (seconds < 1.5)) * 20000).astype(np.int16)
    with av.open(tmp_path / name, "w") as file:
        pictures = file.add_stream("libx264", 10, width=128, height=96)
        sound = file.add_stream(codec, 16000, layout="mono")
        for index, pixels in enumerate(flat(20)):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            samples = av.AudioFrame.from_ndarray(beep.reshape(20, 1, -1)[index], "s16", "mono")
            frame.pts, samples.pts, samples.rate = 10 * start + index, 1600 * (10 * start + index), 16000
            file.mux(pictures.encode(frame) + sound.encode(samples))
        file.mux(pictures.encode(None) + sound.encode(None))
    with av.open(overlay(tmp_path / name, tmp_path / "out.mp4", LABEL)) as file:
        loud = [frame.time for frame in file.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.2]
    assert (loud[0], loud[-1]) == pytest.approx((1, 1.5), abs=0.04)


def test_events_show_exactly_while_they_last(cli):
    status, out, _ = cli("stream door.mp4 --overlay out.mp4 --json --summary")
    assert status == 0 and [json.loads(line)["type"] for line in out.splitlines()] == [
        "start",
        "end",
        "summary",
    ]
    assert written_on("out.mp4") == [index / 20 for index in range(40, 80)]
    assert cli("stream door.mp4 --overlay out.mp4 --duration 3")[0] == 0
    assert video.probe("out.mp4").duration == pytest.approx(3)
    assert cli("predict door.mp4 --overlay out.mp4")[0] == 0 and len(written_on("out.mp4")) == 100


def test_events_that_overlap_each_get_a_line(tmp_path):
    source = write_video(tmp_path / "a.mp4", flat(3), 1)
    events = [Event("end", "a", "sitting", 0, 2, 0.5), Event("start", "a", "typing", 1, None, 0.5)]
    frames = video.frames(overlay(source, tmp_path / "out.mp4", events))
    one, two, last = ((pixels[..., 1] < 80).any(1).sum() for _, pixels in frames)
    assert one == last > 0 and two == pytest.approx(2 * one, abs=1)
    with pytest.raises(ZooError, match="2 sources"):
        overlay(source, tmp_path / "out.mp4", [*events, events[0]._replace(source="b")])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict door.mp4 --overlay ./door.mp4", "being read"),
        ("predict ours.mp4 --overlay ours.mp4", "being read"),
        ("stream ours.mp4 --overlay door.mp4", "did not draw"),
        ("predict door.mp4 --overlay notes.mp4", "did not draw"),
        ("predict absent.mp4 --overlay ours.mp4", "no such file"),
        ("predict door.mp4 --overlay a.avi", "end in .mp4"),
        ("predict door.mp4 --overlay no/a.mp4", "folder that exists"),
        ("predict door.mp4 ours.mp4 --overlay a.mp4", "one video"),
        ("stream door.mp4 ours.mp4 --overlay a.mp4", "one video"),
        ("stream 0 --overlay a.mp4", "Record the camera"),
        ("stream door.mp4 --overlay a.mp4 --font notes.mp4", "Cannot read the font"),
        ("stream door.mp4 --font notes.mp4", "--overlay"),
    ],
)
def test_mistakes_harm_no_file(cli, tmp_path, line, message):
    overlay("door.mp4", "ours.mp4", LABEL, duration=0.1)
    (tmp_path / "notes.mp4").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = cli(line)
    assert status == 1 and not out and message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_interruption_leaves_the_earlier_overlay(tmp_path, monkeypatch):
    source = write_video(tmp_path / "a.mp4", flat(10), 10)
    overlay(source, tmp_path / "out.mp4", LABEL)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(overlays, "stamp", interrupt)
    with pytest.raises(KeyboardInterrupt):
        overlay(source, tmp_path / "out.mp4", [Event("end", "a", "late", 0.8, 1, 0.5)])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_stopped_stream_draws_nothing(cli, tmp_path, monkeypatch, news):
    model = stand_ins.timed()
    engine = model.engine

    def interrupted(inputs):
        if not engine.calls:
            signal.raise_signal(signal.SIGINT)
        return engine(inputs)

    model.engine = interrupted
    monkeypatch.setattr(loading, "load", lambda **_: model)
    with pytest.raises(SystemExit, match="130"):
        cli("stream door.mp4 --overlay out.mp4")
    assert "out.mp4 is not written" in news.text and not (tmp_path / "out.mp4").exists()


@pytest.mark.real
@pytest.mark.parametrize("name", ["video_90.mov", "sar_2x1.mp4", "pigs_in_a_polka.gif", "cursed-vfr.mp4"])
def test_awkward_files_come_out_as_they_are_shown(shared, tmp_path, name):
    source = shared / "data/awkward" / name
    out = overlay(source, tmp_path / "out.mp4", [], duration=0.3)
    for (when, copy), (seconds, pixels) in zip(video.frames(out), video.frames(source), strict=False):
        height, width = pixels.shape[:2]
        assert copy.shape[:2] == (height + height % 2, width + width % 2)
        assert when == pytest.approx(seconds, abs=1e-4)
        assert np.abs(copy[:height, :width] - pixels.astype(int)).mean() < 8
