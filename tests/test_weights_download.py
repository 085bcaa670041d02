import dataclasses
import hashlib
import http.server
import threading

import pytest

from zoo import ZooError
from zoo.weights import fetch
from zoo.weights.pretrained import I3D

DATA, INDEX = I3D["rgb_scratch"].files
FILES = {DATA: b"tensors" * 1000, INDEX: b"their names"}


class Publisher(http.server.BaseHTTPRequestHandler):
    """Serves `FILES`. The server's `fault` strikes the index, which is asked for last."""

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        fault = self.server.fault if name == INDEX else None
        if fault == "absent":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(FILES[name])))
        self.end_headers()
        self.wfile.write(FILES[name][:3] if fault else FILES[name])
        if fault == "silent":
            self.server.finished.wait()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ZOO_WEIGHTS", raising=False)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.asked, server.fault, server.finished = [], None, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def weights(server):
    return dataclasses.replace(
        I3D["rgb_scratch"],
        url=f"http://127.0.0.1:{server.server_port}/rgb_scratch",
        sha256=hashlib.sha256(FILES[DATA]).hexdigest(),
    )


def kept(home):
    return {path.name: path.read_bytes() for path in home.rglob("model.ckpt*")}


def test_files_are_downloaded_once(server, weights, zoo_home):
    assert fetch(weights) == fetch(weights) == zoo_home / "weights" / "rgb_scratch" / DATA
    assert kept(zoo_home) == FILES
    assert server.asked == [DATA, INDEX]


def test_a_deleted_file_is_downloaded_again(weights, zoo_home):
    fetch(weights).unlink()
    fetch(weights)
    assert kept(zoo_home) == FILES


@pytest.mark.parametrize(("fault", "cause"), [("absent", "404"), ("cut", "3 of 11"), ("silent", "timed out")])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(
    server, weights, zoo_home, monkeypatch, fault, cause
):
    if fault == "silent":
        monkeypatch.setattr("zoo.weights.downloading.TIMEOUT", 0.2)
    server.fault = fault
    with pytest.raises(ZooError, match=rf"{cause}.*{weights.url}/{INDEX} as FOLDER/rgb_scratch/{INDEX}"):
        fetch(weights)
    assert not kept(zoo_home)


def test_other_content_is_not_kept(weights, zoo_home):
    with pytest.raises(ZooError, match="what arrived does not match"):
        fetch(dataclasses.replace(weights, sha256="0000"))
    assert not kept(zoo_home)


def test_loose_files_are_taken_only_when_they_are_known_to_be_the_right_ones(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_WEIGHTS", str(tmp_path))
    (tmp_path / DATA).write_bytes(FILES[DATA])
    assert fetch(weights).parent == tmp_path
    assert fetch(dataclasses.replace(weights, sha256=None)).parent != tmp_path
    (tmp_path / DATA).write_bytes(b"another checkpoint")
    assert fetch(weights).parent != tmp_path
