"""FFmpeg can follow playlists to other files and addresses. Only our own files and server are named here."""

import socketserver
import threading

import av
import numpy as np
import pytest

from tests.clips import moving_square, write_video
from zoo import video
from zoo.errors import ZooError

PLAYLISTS = {
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
    "concat": "ffconcat version 1.0\nfile {}\n",
    "dash": '<?xml version="1.0"?><MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static" '
    'profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" mediaPresentationDuration="PT1S"><Period>'
    '<AdaptationSet mimeType="video/mp4"><Representation id="0" bandwidth="1"><BaseURL>{}</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>",
    "asx": '<asx version="3.0"><entry><ref href="{}"/></entry></asx>',
}
READERS = [lambda path: list(video.frames(path)), video.probe, lambda path: video.sample(path, np.atleast_1d)]


@pytest.fixture(scope="module")
def server():
    class Note(socketserver.BaseRequestHandler):
        def handle(self):
            self.server.callers.append(self.client_address)

    with socketserver.TCPServer(("127.0.0.1", 0), Note) as listening:
        listening.callers = []
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield listening
        listening.shutdown()


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.m3u8", "a.mpd"])
@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_playlist_opens_no_other_file_or_address(tmp_path, server, kind, name):
    other = write_video(tmp_path / "other.ts", moving_square(3))
    for target in (other.name, other.as_posix(), f"http://127.0.0.1:{server.server_address[1]}/other.ts"):
        (tmp_path / name).write_text(PLAYLISTS[kind].format(target))
        for reader in READERS:
            with pytest.raises(ZooError, match=f"{name}: it is not a video"):
                reader(tmp_path / name)
    assert not server.callers


@pytest.mark.parametrize(("kind", "name"), [("concat", "a.mp4"), ("hls", "a.m3u8")])
def test_ffmpeg_alone_would_follow_these_playlists(tmp_path, kind, name):
    write_video(tmp_path / "other.ts", moving_square(3))
    (tmp_path / name).write_text(PLAYLISTS[kind].format("other.ts"))
    with av.open(str(tmp_path / name)) as container:
        assert len(list(container.decode(video=0))) == 3


def test_a_pattern_in_a_name_opens_no_numbered_files(tmp_path):
    for number in range(3):
        write_video(tmp_path / f"{number}.jpg", moving_square(1), codec="mjpeg", pix_fmt="yuvj420p")
    (tmp_path / "%d.jpg").write_text("not a picture")
    with pytest.raises(ZooError, match=r"%d\.jpg"):
        video.probe(tmp_path / "%d.jpg")
