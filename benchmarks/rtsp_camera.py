"""A real RTSP camera on loopback, for tests and benchmarks: MediaMTX, and a file published in real time."""

import contextlib
import json
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import av

TOOLS = Path(__file__).resolve().parents[1] / ".tools" / "bin"
MISSING = "mediamtx is neither on PATH nor in .tools/bin. `make .tools/bin/mediamtx` installs it."


def find_server() -> str | None:
    return shutil.which("mediamtx") or shutil.which("mediamtx", path=TOOLS)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(video: Path, port: int, folder: Path, password: str | None = None) -> Iterator[None]:
    """Loop an H.264 file at rtsp://127.0.0.1:PORT/camera. With a password, the user is `viewer`."""
    viewer = {"user": "viewer", "pass": password} if password else {"user": "any"}
    settings = {
        "logLevel": "error",
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False),
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {**viewer, "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))  # JSON is YAML
    stop, publishing = threading.Event(), threading.Event()
    url = f"rtsp://127.0.0.1:{port}/camera"
    publisher = threading.Thread(target=_publish, args=[video, url, stop, publishing])
    with subprocess.Popen([find_server() or "mediamtx", "mediamtx.yml"], cwd=folder) as server:
        publisher.start()
        try:
            if not publishing.wait(30):
                raise RuntimeError(f"MediaMTX did not accept the video on port {port}.")
            yield
        finally:
            stop.set()
            server.kill()
            publisher.join()


def _publish(video: Path, url: str, stop: threading.Event, publishing: threading.Event) -> None:
    while not stop.wait(0.1):
        with (
            contextlib.suppress(av.FFmpegError),  # the server is not up yet, or is gone
            av.open(video) as file,
            av.open(url, "w", format="rtsp", container_options={"rtsp_transport": "tcp"}) as output,
        ):
            source = file.streams.video[0]
            target = output.add_stream_from_template(source)
            began, ticks = time.monotonic(), 0
            while True:
                for packet in filter(lambda packet: packet.size, file.demux(source)):
                    packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
                    if stop.wait(began + float(packet.dts * source.time_base) - time.monotonic()):
                        return
                    packet.stream = target
                    output.mux(packet)
                    publishing.set()
                ticks += source.duration
                file.seek(0)
