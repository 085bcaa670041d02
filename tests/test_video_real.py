import csv

import numpy as np
import pytest

from tests.test_video_sampling import assert_sample_matches_frames
from zoo import video

pytestmark = pytest.mark.real


@pytest.fixture
def listed(shared):
    with (shared / "reference" / "decoded_by_ffmpeg.tsv").open(newline="") as table:
        rows = {shared / "data" / row["file"]: row for row in csv.DictReader(table, delimiter="\t")}
    assert len(rows) >= 25
    return rows


def test_files_decode_as_ffmpeg_lists(listed, news):
    for path, row in listed.items():
        info = video.probe(path)
        height, width = int(row["height"]), int(row["width"])
        times = []
        for seconds, pixels in video.frames(path):
            assert pixels.shape == (height, width, 3) and pixels.flags.c_contiguous, path
            assert times or np.array_equal(pixels, info.first_frame), path
            times.append(seconds)
        assert len(times) == int(row["frames"]) == info.frame_count, path
        assert times[0] == 0 and (np.diff(times) > 0).all() and times[-1] < info.duration, path
        colour = info.first_frame[: height // 2, : width // 2].mean((0, 1))
        expected = np.array(row["first_frame_top_left_quarter_mean_rgb"].split(","), float)
        assert np.abs(colour - expected).max() <= 3, path
    assert not news.records


def test_shuffled_timestamps_keep_to_the_clock(shared):
    (path,) = (shared / "data" / "originals").glob("6arrows*")
    times = [seconds for seconds, _ in video.frames(path)]
    np.testing.assert_allclose(np.diff(times[1:]), 1 / 30)


def test_sample_matches_frames(listed):
    for path in listed:
        assert_sample_matches_frames(path, short_side=64, rounds=1)
