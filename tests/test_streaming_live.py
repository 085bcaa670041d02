"""Cameras: a real RTSP server, an MJPEG server, and a stand-in for a webcam."""

import contextlib
import http.server
import os
import socket
import threading
import time
import traceback
from datetime import UTC, datetime
from itertools import count

import av.logging
import cv2
import numpy as np
import pytest

import zoo
from benchmarks import rtsp_camera
from tests import stand_ins
from tests.clips import write_video
from zoo import storage
from zoo.errors import redact
from zoo.video.address import live_address
from zoo.video.backlog import MOST_PARCELS, Backlog
from zoo.video.feeds import Parcel
from zoo.video.live import Clock

PASSWORD = "hunter#2x"
BRIGHT = np.full((48, 64, 3), 230, np.uint8)


def watch(source, predictor=None, **options):
    """`duration` only keeps a failing test from hanging."""
    return contextlib.closing((predictor or stand_ins.timed()).stream(source, duration=90, **options))


def until(events, kind):
    """A busy machine may overload at any time."""
    seen = []
    while not seen or seen[-1].type != kind:
        seen.append(next(events))
    return [event for event in seen if event.type in (kind, "online", "offline", "start", "end")]


@pytest.fixture
def rtsp(tmp_path):
    if not rtsp_camera.find_server():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(rtsp_camera.MISSING)
    video = write_video(tmp_path / "a.mp4", [BRIGHT] * 40, 20, options={"g": "5", "bf": "0"})
    port = rtsp_camera.free_port()
    return f"127.0.0.1:{port}", lambda: rtsp_camera.serving(video, port, tmp_path, PASSWORD)


@pytest.fixture
def ffmpeg_log(caplog):
    before = av.logging.get_level()
    av.logging.set_level(av.logging.TRACE)
    with caplog.at_level(1, "libav"):
        yield
    av.logging.set_level(before)


def test_a_stream_survives_the_servers_restart(rtsp, news, capfd):
    host, serving = rtsp
    predictor, began = stand_ins.timed(), datetime.now(UTC)
    with watch(f"rtsp://viewer:{PASSWORD}@{host}/camera", predictor) as events:
        seen = until(events, "offline")
        for _ in range(2):
            with serving():
                seen += until(events, "start")
            seen += until(events, "offline")
    assert [event.type for event in seen] == ["offline", *["online", "start", "end", "offline"] * 2]
    seconds = [event.end or event.start for event in seen]
    assert seconds[4] <= seconds[5] <= seconds[6] < seconds[7] and seconds[2] < seconds[3] < seconds[6]
    times = [datetime.fromisoformat(event.time) for event in seen]
    assert began < times[3] < times[7] and times[0].tzinfo == UTC
    assert [carried for _, carried in predictor.engine.calls].count(False) == 3  # warming up, and each visit
    assert {event.source for event in seen} == {f"rtsp://***@{host}/camera"}
    assert "refused the connection" in news.text
    assert "hunter" not in f"{seen}{news.text}{capfd.readouterr()}"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("rtsp://viewer:hunter3@{}/camera", "user name or password"),
        (f"rtsp://viewer:{PASSWORD}@{{}}/other?token=hunter4", "no stream at that path"),
    ],
)
def test_a_refusal_is_explained_without_the_password(rtsp, news, ffmpeg_log, capfd, url, cause):
    host, serving = rtsp
    with serving(), watch(url.format(host)) as events:
        event = next(events)
    assert event.type == "offline" and cause in news.text
    assert any(record.name.startswith("libav") for record in news.records)  # the publisher's
    assert "hunter" not in f"{event}{news.text}{capfd.readouterr()}"


def test_a_silent_camera_goes_offline(news):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/camera"
        with watch(url, timeout=0.2) as events:
            assert next(events).type == "offline"
    assert "did not answer in time" in news.text


@pytest.fixture
def web():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if self.path == "/list.m3u8":
                self.end_headers()
                self.wfile.write(b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n#EXT-X-ENDLIST\n")
            asked.append(self.path)
            if self.path != "/mjpeg":
                return
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", BRIGHT)[1].tobytes()
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n".encode()
            with contextlib.suppress(ConnectionError):
                while not done.wait(0.05):
                    self.wfile.write(head + jpeg + b"\r\n")

    asked, done = [], threading.Event()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        done.set()
        server.shutdown()


def test_mjpeg_beside_a_file_with_a_clip_model(web, tmp_path):
    path = write_video(tmp_path / "a.mp4", stand_ins.lit(2), 20)
    with watch([f"{web[0]}/mjpeg", path], stand_ins.clip()) as events:
        starts = (event for event in events if event.type == "start")
        found = {(event.label, event.time is None) for event in (next(starts), next(starts))}
    assert found == {("light", False), ("dark", True)}


def test_a_playlist_is_not_followed(web, news):
    url, asked = web
    with watch(f"{url}/list.m3u8") as events:
        assert next(events).type == "offline"
    assert set(asked) == {"/list.m3u8"} and "MJPEG" in news.text


@pytest.fixture
def webcam(monkeypatch):
    class Capture:
        reads, opened, released = 0, [], threading.Event()

        def __init__(self, device):
            self.opened.append(device)

        def read(self):
            time.sleep(0.02)
            Capture.reads += 1
            return True, np.full((48, 64, 3), (140, 200, 250), np.uint8)

        def release(self):
            self.released.set()

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return Capture


@pytest.mark.parametrize(("source", "device"), [(0, 0), ("1", 1), ("/dev/video2", "/dev/video2")])
def test_a_webcam_gives_rgb_and_is_released(webcam, source, device):
    predictor, colours = stand_ins.timed(), []
    engine = predictor.engine
    predictor.engine = lambda inputs: (colours.append(inputs["rgb"][0, 0, 0, 0]), engine(inputs))[1]
    with watch(source, predictor) as events:
        assert until(events, "start")[-1].source == str(source)
    assert webcam.opened == [device] and webcam.released.wait(30)
    assert colours[-1].tolist() == [250, 200, 140]


def test_a_stalled_engine_loses_frames_and_keeps_its_state(webcam):
    predictor, calls = stand_ins.timed(), count()
    engine = predictor.engine

    def stalling(inputs):
        if next(calls) == 1:
            time.sleep(2)
        return engine(inputs)

    predictor.engine = stalling
    with watch(0, predictor) as events:
        seen = until(events, "overloaded") + until(events, "start")
    assert [event.type for event in seen] == ["online", "overloaded", "start"]
    # The two seconds were skipped, and not filled with a frozen frame.
    assert engine.calls[2][0] < 6 and engine.calls[2][1]


def drain(backlog, now):
    return [(each.at, each.late) for each in iter(lambda: backlog.take(now), None)]


def filled(count, key_every):
    """Ten parcels a second."""
    backlog = Backlog()
    for index in range(count):
        backlog.put(index / 10, Parcel(index % key_every == 0, list))
    return backlog


def test_a_backlog_passes_on_everything_that_is_fresh():
    backlog = filled(9, 5)
    assert drain(backlog, 0.9) == [(index / 10, False) for index in range(9)] and not backlog.dropped


def test_a_late_backlog_is_decoded_but_not_used_until_it_has_caught_up():
    backlog = filled(12, 100)
    assert drain(backlog, 1.1) == [(index / 10, index < 9) for index in range(12)]
    assert backlog.dropped == 9


def test_a_late_backlog_skips_to_its_newest_key_frame():
    backlog = filled(12, 5)
    assert drain(backlog, 1.1) == [(1.0, False), (1.1, False)] and backlog.dropped == 10


def test_a_hopeless_backlog_waits_for_a_key_frame():
    backlog = filled(32, 30)
    assert drain(backlog, 3.1) == [(3.0, False), (3.1, False)] and backlog.dropped == 30


def test_a_backlog_is_bounded_and_keeps_news_of_an_outage():
    backlog = Backlog()
    backlog.put(0, "it closed the connection")
    for _ in range(3 * MOST_PARCELS):
        backlog.put(0, Parcel(True, list))
        assert len(backlog) <= MOST_PARCELS
    assert backlog.take(0).content == "it closed the connection"


def test_the_clock_follows_stamps_only_while_they_make_sense():
    clock = Clock()
    arrivals = [(500, 1), (500.5, 1.9), (501, 2), (7, 2.5), (9000, 3), (None, 3.25), (1, 3.5), (2, 3.5)]
    assert [clock.advance(*each) for each in arrivals] == [1, 1.5, 2, 2.5, 3, 3.25, 3.5, 4.5]
    assert [clock.interrupt(4), clock.advance(0, 4.25), clock.interrupt(5), clock.advance(0, 60)] == [
        5,
        5,
        5.75,
        60,
    ]


SECRET_URLS = [
    "rtsp://me:hunter2@127.0.0.1/1",
    "rtsp://me:hunter@hunter/hunter#hunter?hunter@127.0.0.1/1",
    "rtsp://me:123/hunter@127.0.0.1/1",
    "rtsp://me:hunter'\\ hunter\n@127.0.0.1/1",
    "https://hunter@127.0.0.1/1",
    "http://127.0.0.1/video?user=me&password=hunter&hunter&size=2",
    "http://127.0.0.1/video?PWD=hunter@hunter",
    "http://127.0.0.1/video?u=me&p=hunter",
    "rtmp://127.0.0.1/live?access_token=hunter",
    "rtmp://127.0.0.1/live/hunter",
    "RTMPS://me:a/b@127.0.0.1:443/app/hunter/hunter?x=1",
    "rtmp://127.0.0.1/hunter",
    "rtmp:/127.0.0.1/live/hunter",
    "rtsps://127.0.0.1:7441/hunter0123456789?enableSrtp",
    "rtsp://127.0.0.1/user=me_password=hunter_channel=1",
    "rtps://me:hunter@127.0.0.1/1",
    "rtsp:/me:hunter@127.0.0.1/1",
    "rtsp//me:hunter@127.0.0.1/1",
    "rtsp:\\\\me:hunter@127.0.0.1/1",
    "me:hunter@127.0.0.1/1",
    "me:hunter://hunter@127.0.0.1/1",
    "127.0.0.1/video?pwd=hunter",
]


@pytest.mark.parametrize("url", SECRET_URLS)
def test_no_error_or_name_shows_a_password(url):
    timed, clip = stand_ins.timed(), stand_ins.clip()
    calls = [
        live_address,
        timed.predict,
        clip.predict,
        zoo.video.probe,
        lambda url: list(clip.predict_many(url)),
    ]
    for call in calls + [storage.local_path] * ("://" in url):
        try:
            shown = repr(call(url))
        except zoo.ZooError as error:
            shown = "".join(traceback.format_exception(error))
        assert "hunter" not in shown and "***" in shown


def test_redaction_keeps_what_tells_sources_apart():
    for plain in ("clip@2x.mp4", "C:\\me@work\\a.mp4", "rtsp://camera:554/1?channel=2&step=3"):
        assert redact(plain) == plain
    for plain in (
        "rtmp/live/a.mp4",
        "rtsp://camera/Streaming/Channels/101",
        "rtsp://camera/h264Preview_01_main",
    ):
        assert redact(plain) == plain
    assert redact("rtmp://camera:1935/live/key") == "rtmp://camera:1935/live/***"
    assert redact("http://a:b@camera/v?pwd=c&channel=2") == "http://***@camera/v?pwd=***&channel=2"


def test_a_password_is_escaped_only_where_the_host_is_certain():
    assert live_address("RTSP://me:a/b#c@camera:554/1").target == "rtsp://me:a%2Fb%23c@camera:554/1"
    assert live_address("rtsp://me:a@b%2F@camera/1").target == "rtsp://me:a@b%2F@camera/1"
    for doubtful in ("rtsp://me:a@b/c@camera/1", "rtsp://me:a@camera/1?to=me@elsewhere", "rtsp://"):
        with pytest.raises(zoo.ZooError, match="which part"):
            live_address(doubtful)
