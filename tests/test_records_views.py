import json

import cv2
import pytest
import tensorflow as tf

import zoo
from tests.clips import moving_square, write_video
from zoo.cli.inspect import inspect
from zoo.records.sources import plan_conversion
from zoo.training.folds import fold_numbers

TAKES, CAMERAS = range(8), ("door", "desk")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    for take in TAKES:
        for place, camera in enumerate(CAMERAS):
            write_video(folder / f"{take}{camera}.mp4", moving_square(4, seed=2 * take + place))
    return folder


def table(folder, labels=("fall", "sit")):
    rows = [f"{take}{view},{labels[take % 2]},r{take},{view}" for take in TAKES for view in CAMERAS]
    (folder / "table.csv").write_text("\n".join(["video,label,recording,view", *rows]))
    return folder / "table.csv"


def test_views_reach_the_index_the_examples_and_the_folds(videos, tmp_path):
    records = zoo.convert(videos, tmp_path / "out", annotations=table(tmp_path))
    expected = {f"{take}{view}.mp4": (f"r{take}", view) for take in TAKES for view in CAMERAS}
    assert {clip.name: (clip.recording, clip.view) for clip in records.index} == expected
    stored = {}
    for record in tf.data.TFRecordDataset(sorted({clip.shard for clip in records.index})):
        context = tf.train.SequenceExample.FromString(record.numpy()).context.feature
        name, *rest = (
            context[f"clip/{key}"].bytes_list.value[0] for key in ("media_id", "recording", "view")
        )
        stored[name.decode()] = tuple(text.decode() for text in rest)
    assert stored == expected
    folds = zip(records.index, fold_numbers(records.index), strict=True)
    assert len({(clip.recording, clip.split, fold) for clip, fold in folds}) == len(TAKES)
    assert records.labelled


def test_renaming_a_view_changes_the_fingerprint(videos, tmp_path):
    path = table(tmp_path)
    before = plan_conversion(videos, tmp_path / "out", annotations=path).fingerprint
    path.write_text(path.read_text().replace(",door", ",hall"))
    assert plan_conversion(videos, tmp_path / "out", annotations=path).fingerprint != before


def test_inspect_reports_no_leak_under_cross_view(videos, tmp_path, capsys):
    zoo.convert(videos, tmp_path / "out", annotations=table(tmp_path), protocol="cross-view", hold_out="Door")
    inspect({}, tmp_path / "out")
    text = capsys.readouterr().out
    assert "cross-view" in text and "8 recordings" in text and "Leak" not in text


def test_unlabelled_records_can_be_inspected(videos, tmp_path, capsys):
    conversion = plan_conversion(videos, tmp_path / "out", annotations=table(tmp_path, ("", "")))
    assert not conversion.labelled and not conversion.run().labelled
    inspect({}, tmp_path / "out")
    assert "no labels" in capsys.readouterr().out
    inspect({"json": True}, tmp_path / "out")
    summary = json.loads(capsys.readouterr().out)
    assert (summary["recordings"], summary["views"]) == (8, {view: {"train": 8} for view in CAMERAS})
    assert cv2.imread(summary["sheet"]).std() > 0
