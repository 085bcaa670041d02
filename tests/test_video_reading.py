import re
import struct
import sys
import wave
from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import numpy as np
import pytest

from tests.clips import moving_square, write_video
from zoo import video
from zoo.errors import ZooError
from zoo.video import pixels as conversion

CLIP = moving_square(20)


def read(path, **options):
    times, pictures = zip(*video.frames(path, **options), strict=True)
    return np.array(times), np.stack(pictures)


def difference(a, b):
    return np.abs(np.asarray(a, float) - b).mean()


def seconds_in(message):
    return [float(number) for number in re.findall(r"(\d+\.\d) s\b", message)]


def order_of(pictures, originals):
    return [int(np.argmin([difference(picture, other) for other in originals])) for picture in pictures]


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.ts", "a.h264", "100% [é] 動画 %03d.mkv"])
def test_frames_come_in_order(tmp_path, name):
    times, pictures = read(write_video(tmp_path / name, CLIP))
    assert pictures.dtype == np.uint8
    assert order_of(pictures, CLIP) == list(range(20))
    np.testing.assert_allclose(times, np.arange(20) / 25)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names")
def test_a_name_with_a_colon_is_no_protocol(tmp_path, monkeypatch):
    write_video(tmp_path / "concat:a.mp4", CLIP)
    monkeypatch.chdir(tmp_path)
    assert video.probe("concat:a.mp4").frame_count == 20


def test_one_grey_frame(tmp_path):
    path = write_video(tmp_path / "a.mkv", np.full((1, 8, 8, 3), 90, np.uint8), codec="ffv1", pix_fmt="gray")
    assert video.probe(path).duration == pytest.approx(0.04)
    assert difference(video.sample(path, lambda _: np.array([0, 5])), np.full((2, 8, 8, 3), 90)) <= 1


def test_joined_streams_keep_the_clock_and_the_first_size(tmp_path):
    parts = [write_video(tmp_path / f"{side}.ts", moving_square(20, side, 64)) for side in (48, 96)]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    times, pictures = read(path)
    assert pictures.shape == (40, 48, 64, 3)
    np.testing.assert_allclose(times, np.arange(40) / 25)
    assert np.array_equal(video.sample(path, lambda _: times[[3, 30]]), pictures[[3, 30]])


@pytest.mark.parametrize(
    ("matrix", "turn"),
    [
        ((0, 1, -1, 0), lambda picture: np.rot90(picture, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda picture: np.rot90(picture, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_frames_are_upright(tmp_path, matrix, turn):
    path = write_video(tmp_path / "a.mp4", CLIP)
    stored = video.probe(path).first_frame
    data = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert np.array_equal(video.probe(path).first_frame, turn(stored))


@pytest.mark.parametrize("options", [{}, {"flags": "+ildct"}], ids=["progressive", "interlaced"])
def test_shrinking_blends_fine_lines_and_never_enlarges(tmp_path, options):
    stripes = np.zeros((3, 240, 320, 3), np.uint8)
    stripes[:, ::2] = 255
    path = write_video(tmp_path / "a.mp4", stripes, options=options)
    _, small = read(path, short_side=48)
    assert small.shape == (3, 48, 64, 3)
    assert difference(small, 127.5) < 12
    assert video.probe(path, short_side=500).first_frame.shape == (240, 320, 3)


@pytest.mark.parametrize(
    ("rate", "kept"), [(10, 120), (29.97, 120), (30, 120), (50, 72), (60, 60), (240, 15)]
)
def test_max_rate(tmp_path, rate, kept):
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, 120) / rate
    path = write_video(
        tmp_path / "a.mkv", moving_square(120), rate, times=(np.arange(120) + 1) / rate + jitter
    )
    times, _ = read(path, max_rate=30)
    assert len(times) == (kept if rate <= 30 else pytest.approx(kept, rel=0.07))


@pytest.mark.parametrize(("transfer", "white"), [("smpte2084", 148), ("arib-std-b67", 191)])
def test_hdr_is_mapped_to_the_ordinary_range(tmp_path, transfer, white):
    picture = np.zeros((1, 48, 64, 3), np.uint8)
    picture[:, 24:] = white  # 203 nits, the white of paper: 58% of PQ's signal and 75% of HLG's
    tags = {"x264-params": f"transfer={transfer}:colorprim=bt2020:colormatrix=bt2020nc"}
    shown = video.probe(write_video(tmp_path / "a.mp4", picture, pix_fmt="yuv420p10le", options=tags))
    assert shown.first_frame[:16].max() <= 3
    assert difference(shown.first_frame[32:], 255 * 0.75 ** (1 / 2.4)) <= 4


def test_pictures_of_flow_beside_the_frames_are_not_frames(tmp_path):
    for name, level in [("img_00001", 10), ("flow_x_00001", 128), ("flow_y_00001", 128), ("img_00002", 20)]:
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.full((8, 8, 3), level, np.uint8))
    assert [frame.mean() for _, frame in video.frames(tmp_path)] == [10, 20]


def test_a_folder_of_frames(tmp_path, news):
    folder = tmp_path / "100% [é] %d"
    folder.mkdir()
    for index, picture in enumerate(CLIP):
        (folder / f"動画{index}.PNG").write_bytes(cv2.imencode(".png", picture[..., ::-1])[1])
    for junk in ("._動画1.PNG", ".DS_Store", "Thumbs.db"):
        (folder / junk).write_bytes(b"junk")
    times, pictures = read(folder)
    assert np.array_equal(pictures, CLIP)
    np.testing.assert_allclose(times, np.arange(20) / 25)
    assert video.probe(folder).duration == 0.8
    assert not news.records

    (folder / "動画5.PNG").write_bytes(b"junk")
    (folder / "動画6.PNG").write_bytes(cv2.imencode(".png", np.zeros((9, 9), np.uint8))[1])
    times, pictures = read(folder)
    assert pictures.shape == (19, 48, 64, 3) and times[5] == 6 / 25
    assert len(news.records) == 1 and "動画5.PNG" in news.text


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv", "a.webm"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_cut_file_gives_its_start_and_one_warning(tmp_path, news, name, threads):
    noise = np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8)
    path = write_video(
        tmp_path / name, noise, muxer_options={"movflags": "faststart"} if "mp4" in name else None
    )
    _, whole = read(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    count = video.probe(path).frame_count
    _, start = read(path, threads=threads)
    assert 20 <= len(start) == count < 40
    assert np.array_equal(start[:15], whole[:15])
    assert len(news.records) == 1 and f"{name} is cut short" in news.text
    assert seconds_in(news.text) == [pytest.approx(count / 25, abs=0.2)]


@pytest.mark.parametrize("threads", [1, 2])
def test_reading_goes_on_after_damage(tmp_path, news, threads):
    path = write_video(tmp_path / "a.mp4", moving_square(100), options={"g": "10"})
    _, whole = read(path)
    data = bytearray(path.read_bytes())
    middle = data.rindex(b"moov") // 2
    data[middle : middle + 1500] = bytes(1500)
    path.write_bytes(data)
    times, pictures = read(path, threads=threads)
    assert times[-1] == pytest.approx(99 / 25) and np.array_equal(pictures[-20:], whole[-20:])
    assert len(news.records) == 1 and "damaged" in news.text
    lost = np.setdiff1d(np.arange(100), np.rint(times * 25)) / 25
    said = seconds_in(news.text)
    assert (said[0], said[-1]) == pytest.approx((lost[0], lost[-1]), abs=0.45)


def test_an_mp4_file_cut_before_its_index_is_explained(tmp_path):
    path = write_video(tmp_path / "a.mp4", CLIP)
    path.write_bytes(path.read_bytes().partition(b"moov")[0][:-100])
    with pytest.raises(ZooError, match=r"a\.mp4: its index is missing.*cut short"):
        read(path)


def test_an_avi_file_with_a_hole_is_not_called_cut_short(tmp_path, news):
    noise = np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8)
    data = bytearray(write_video(tmp_path / "a.avi", noise, options={"g": "10"}).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 20_000] = bytes(20_000)
    (tmp_path / "a.avi").write_bytes(data)
    assert 40 < len(read(tmp_path / "a.avi")[0]) < 60
    assert "ends early" in news.text and "cut short" not in news.text


def test_damage_and_a_cut_are_both_told(tmp_path, news):
    noise = np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / "a.mp4", noise, options={"g": "5"}, muxer_options={"movflags": "faststart"})
    data = bytearray(path.read_bytes())
    data[len(data) // 4 : len(data) // 3] = bytes(len(data) // 3 - len(data) // 4)
    path.write_bytes(data[: len(data) * 3 // 4])
    read(path)
    assert len(news.records) == 1 and re.search("is damaged .*, and is cut short at about 1", news.text)


def test_a_cover_picture_is_not_taken_for_the_video(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        codecs = ("mjpeg", "libx264")
        streams = {codec: container.add_stream(codec, rate=25, width=64, height=48) for codec in codecs}
        cover = streams["mjpeg"]
        encoder = cover.codec_context
        encoder.pix_fmt, encoder.width, encoder.height = "yuvj420p", 640, 480
        cover.disposition = av.stream.Disposition.attached_pic.value
        for stream, pictures in ((cover, CLIP[:1] * 0), (streams["libx264"], CLIP)):
            for picture in pictures:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            container.mux(stream.encode())
    assert order_of(read(tmp_path / "a.mp4")[1], CLIP) == list(range(20))


def write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))


def write_song_with_cover(path):
    with av.open(str(path), "w", format="mp4") as container:
        sound = container.add_stream("aac", rate=8000)
        cover = container.add_stream("mjpeg")
        cover.codec_context.pix_fmt = "yuvj420p"
        cover.disposition = av.stream.Disposition.attached_pic.value
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), format="fltp", layout="mono")
        silence.sample_rate = 8000
        picture = av.VideoFrame.from_ndarray(CLIP[0], format="rgb24")
        container.mux(cover.encode(picture) + cover.encode() + sound.encode(silence) + sound.encode())
    with av.open(str(path)) as container:
        assert container.streams.video


def write_header_only(path):
    data = write_video(path, CLIP, muxer_options={"movflags": "faststart"}).read_bytes()
    path.write_bytes(data[: data.index(b"mdat") + 20])


NOT_VIDEOS = {
    "notes.txt": lambda path: path.write_text("a line of text\n" * 500),
    "text.mp4": lambda path: path.write_text("a line of text\n" * 500),
    "empty.mp4": lambda path: path.touch(),
    "empty.h264": lambda path: path.touch(),
    "sound.wav": write_sound,
    "song.mp4": write_song_with_cover,
    "header.mp4": write_header_only,
    "folder": lambda path: path.mkdir(),
    "missing.mp4": lambda path: None,
}


@pytest.mark.parametrize("name", NOT_VIDEOS)
def test_what_is_no_video_is_named_in_an_error(tmp_path, name):
    path = tmp_path / name
    NOT_VIDEOS[name](path)
    for reader in (read, video.probe, lambda path: video.sample(path, lambda _: np.zeros(1))):
        with pytest.raises(ZooError, match=name):
            reader(path)


def test_oversized_frames_are_refused(tmp_path, monkeypatch):
    huge = tmp_path / "huge.y4m"
    huge.write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n")
    with pytest.raises(ZooError, match="134,217,728 pixels"):
        read(huge)
    monkeypatch.setattr(conversion, "MAX_PIXELS", 1000)
    cv2.imwrite(str(tmp_path / "1.png"), CLIP[0])
    with pytest.raises(ZooError, match="64×48"):
        read(tmp_path)


def test_threads_read_side_by_side(tmp_path):
    paths = [write_video(tmp_path / f"{seed}.mp4", moving_square(seed=seed)) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda path: read(path, short_side=24, threads=1)[1], paths))
    assert np.array_equal(together, [read(path, short_side=24)[1] for path in paths])


def test_names_of_videos_and_pictures():
    names = ["a.MP4", "b.mkv", "._a.mp4", "Thumbs.db", "c.JPG", ".c.jpg", "mp4"]
    assert [name for name in names if video.is_video_file(name)] == ["a.MP4", "b.mkv"]
    assert [name for name in names if video.is_image_file(name)] == ["c.JPG"]
