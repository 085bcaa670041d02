"""The benchmark's own instruments."""

import sys

import keras
import pytest

import zoo
from benchmarks import contest, footage
from benchmarks.ours.arithmetic import count_flops
from zoo.models import catalogue


def test_flops_are_twice_the_multiplications(monkeypatch):
    zoo.list_models()
    monkeypatch.setattr(catalogue, "_entries", dict(catalogue._entries))

    @zoo.architecture("counted")
    def counted(num_classes):
        frames = keras.Input((4, 8, 8, 3), dtype="uint8")
        x = keras.layers.Conv3D(5, 3, strides=(1, 2, 2), padding="same")(keras.layers.Rescaling(0.5)(frames))
        x = keras.layers.EinsumDense("btyxc,cd->btyxd", (4, 4, 4, 6))(x)
        return keras.Model(frames, keras.layers.Dense(num_classes)(keras.layers.GlobalAveragePooling3D()(x)))

    cells = 4 * 4 * 4
    assert count_flops(zoo.build("counted", 7)) == 2 * (cells * 27 * 3 * 5 + cells * 5 * 6 + 6 * 7)


def test_a_looped_file_is_as_long_as_asked(tmp_path):
    clips = sorted(footage.draw_videos(tmp_path / "drawn", 2, textured=False).rglob("*.mp4"))
    footage.write_footage(clips, tmp_path / "lap.mp4", (48, 64), seconds=2)
    long = footage.loop(tmp_path / "lap.mp4", tmp_path / "long.mp4", 7)
    assert len(list(zoo.video.frames(long))) == 7 * footage.RATE


def test_a_failed_command_is_not_taken_for_a_time():
    with pytest.raises(contest.Failed, match="no such model"):
        contest.run([sys.executable, "-c", "raise SystemExit('no such' + ' model')"])
