import numpy as np
import pytest

import zoo
from tests.clips import moving_square, write_video
from tests.test_video_reading import write_song_with_cover


def test_a_folder_of_awkward_videos_converts_and_names_what_was_lost(tmp_path, news):
    folder = tmp_path / "видео [1] 5%" / "Café"
    hdr = {"x264-params": "transfer=arib-std-b67:colorprim=bt2020:colormatrix=bt2020nc"}
    write_video(folder / "hdr.mov", moving_square(5), pix_fmt="yuv420p10le", options=hdr)
    write_video(folder / "interlaced.mts", moving_square(5, seed=1), options={"flags": "+ildct"})
    write_video(folder / "grey 灰.mkv", moving_square(5, seed=2), codec="ffv1", pix_fmt="gray")
    write_video(folder.with_name("NA") / "one %d.mp4", moving_square(1, seed=3))
    noise = np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8)
    cut = write_video(folder / "cut.avi", noise)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    write_song_with_cover(folder / "song.mp4")
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile hdr.mov\n")
    for clutter in (".DS_Store", "._hdr.mov", "Thumbs.db"):
        (folder / clutter).write_bytes(b"clutter")

    records = zoo.convert(folder.parent, tmp_path / "records [1] 5%")
    frames = {clip.name.removeprefix("Café/"): clip.frames for clip in records.index}
    assert frames.pop("cut.avi") == pytest.approx(18, abs=4)
    assert frames == {"hdr.mov": 5, "interlaced.mts": 5, "grey 灰.mkv": 5, "NA/one %d.mp4": 1}
    assert set(records.manifest["unreadable"]) == {"Café/song.mp4", "Café/list.mp4"}
    assert "cut.avi is cut short at about" in news.text and "Café/list.mp4, Café/song.mp4" in news.text
