import json
from collections import Counter

import numpy as np
import pytest

from zoo.converters import Span, fit_spans, list_clips
from zoo.errors import ZooError


def touch(folder, *names):
    for name in names:
        (folder / name).touch()
    return folder


def summary(listing):
    return [(clip.name, clip.split, clip.spans) for clip in listing.clips]


@pytest.mark.real
def test_official_thumos14(shared, tmp_path, news):
    lists = shared / "data/annotations/thumos14"
    words = [word for path in lists.glob("*durations.txt") for word in path.read_text().split()]
    lengths = {name.split("/")[-1]: float(time) for name, time in zip(words[::2], words[1::2], strict=True)}
    listing = list_clips(touch(tmp_path, *lengths), annotations=lists)
    assert Counter(clip.split for clip in listing.clips) == {"train": 200, "test": 213}
    assert len(listing.classes) == 21 and {"Diving", "CliffDiving"} < set(listing.classes)
    assert "video_test_0000270" in news.text
    clips = {clip.name: clip for clip in fit_spans(listing, lengths)}
    assert {span.label for span in clips["video_test_0001292.mp4"].spans} == {None}
    assert all(span.end <= lengths[name] for name, clip in clips.items() for span in clip.spans)


def test_thumos14(tmp_path):
    lists = tmp_path / "lists/TH14_Temporal_Annotations_Test/annotations/annotation"
    lists.mkdir(parents=True)
    (lists / "Diving_test.txt").write_text("video_test_0000004  3.0 4.5\n")
    (lists / "Ambiguous_test.txt").write_text("video_test_0000004  0.2 1.1\n")
    listing = list_clips(touch(tmp_path, "video_test_0000004.mp4"), annotations=tmp_path / "lists")
    assert summary(listing) == [
        ("video_test_0000004.mp4", "test", (Span(None, 0.2, 1.1), Span("Diving", 3, 4.5)))
    ]


def test_a_list_of_clips_may_be_named_like_thumos14s(tmp_path):
    (tmp_path / "diving_val.txt").write_text("a.mp4 0\n")
    assert list_clips(touch(tmp_path, "a.mp4"), annotations=tmp_path).format == "mmaction"


def test_tvseries(tmp_path):
    flags = "\t0\t1" * 6
    (tmp_path / "classes.txt").write_text("Wave\nGet in/out of car\n")
    (tmp_path / "GT-train.txt").write_text(f"24_ep1\tGet in/out of car\t1.5\t3{flags}\tfar away\n")
    (tmp_path / "GT-val.txt").write_text(f"24_ep2\tWave\t7\t8.25{flags}\n")
    listing = list_clips(touch(tmp_path, "24_ep1.mkv", "24_ep2.mkv"), annotations=tmp_path)
    assert listing.classes == ("background", "Wave", "Get in/out of car")
    assert summary(listing) == [
        ("24_ep1.mkv", "train", (Span("Get in/out of car", 1.5, 3),)),
        ("24_ep2.mkv", "validation", (Span("Wave", 7, 8.25),)),
    ]


def test_activitynet(tmp_path):
    actions = [{"label": "Surfing", "segment": segment} for segment in ([1.5, 4], [6, 6])]
    database = {
        "a": {"subset": "training", "annotations": actions},
        "b": {"subset": "testing", "annotations": []},
    }
    path = touch(tmp_path, "v_a.mp4", "v_b.mp4") / "net.json"
    for content in (database, {"version": "1.3", "taxonomy": [], "database": database}):
        path.write_text(json.dumps(content))
        assert summary(list_clips(path)) == [("v_a.mp4", "train", (Span("Surfing", 1.5, 4),))]
    for text in ("{", "[]", '{"a": 1}', '{"a": {"annotations": [{"label": "x", "segment": [0, NaN]}]}}'):
        path.write_text(text)
        with pytest.raises(ZooError, match=r"net\.json"):
            list_clips(path)


@pytest.mark.real
def test_official_activitynet(shared, tmp_path):
    path = shared / "data/annotations/activitynet/v1-3_database_excerpt.json"
    [clip] = list_clips(touch(tmp_path, "bYUmtLBL7W4.mp4"), annotations=path).clips
    assert (clip.split, [round(span.start) for span in clip.spans]) == ("validation", [12, 69, 135])


def save(root, folder, name, array):
    (root / folder).mkdir(exist_ok=True)
    np.save(root / folder / f"{name}.npy", array)


def write_features(root, names, columns):
    for name in names:
        save(root, "rgb_kinetics_resnet50", name, np.zeros((8, 5), "float32"))
        save(root, "flow_kinetics_bninception", name, np.zeros((7, 3), "float32"))
        save(root, "target_perframe", name, np.eye(columns)[[0, 1, 1, 0, 0, 1, -1, -1]])


def test_thumos14_features(tmp_path):
    write_features(tmp_path, ["video_test_0000004", "video_validation_0000051"], 22)
    listing = list_clips(tmp_path)
    spans = (Span("BaseballPitch", 0.25, 0.75), Span("BaseballPitch", 1.25, 1.5), Span(None, 1.5, 2))
    assert summary(listing) == [
        ("video_test_0000004", "test", spans),
        ("video_validation_0000051", "train", spans),
    ]
    clip = listing.clips[0]
    assert [(stream, path.parent.name[:3]) for stream, path in clip.features] == [
        ("rgb", "rgb"),
        ("flow", "flo"),
    ]
    assert (clip.path, listing.format, len(listing.classes)) == (clip.features[0][1], "features", 21)


def test_names_of_target_columns(tmp_path):
    write_features(tmp_path, "a", 3)
    assert list_clips(tmp_path).classes == ("background", "class_1", "class_2")
    for text in ("sit\nfall", "Background\nsit\nfall"):
        (tmp_path / "classes.txt").write_text(text)
        assert list_clips(tmp_path).clips[0].spans[-1] == Span("fall", 1.5, 2)
    (tmp_path / "classes.txt").write_text("sit")
    with pytest.raises(ZooError, match="3 columns"):
        list_clips(tmp_path)


def test_one_stream_with_a_table(tmp_path):
    save(tmp_path, "flow", "a", np.zeros((8, 3)))
    (tmp_path / "spans.csv").write_text("video,label,start,end\na.mp4,fall,0.5,1\n")
    for source in (tmp_path, tmp_path / "flow"):
        [clip] = list_clips(source, annotations=tmp_path / "spans.csv").clips
        assert (clip.features, clip.spans) == ((("flow", tmp_path / "flow/a.npy"),), (Span("fall", 0.5, 1),))


@pytest.mark.parametrize(
    ("folder", "array", "message"),
    [
        ("rgb_kinetics_resnet50", np.zeros((8, 6)), "6 values in a row"),
        ("rgb_kinetics_resnet50", np.zeros(8), "shape"),
        ("rgb_kinetics_resnet50", np.full((8, 5), None), "Save an array of numbers"),
        ("flow_kinetics_bninception", np.zeros((4, 3)), "4 chunks"),
        ("target_perframe", np.zeros((48, 3)), "48 chunks"),
        ("target_perframe", np.zeros((8, 4)), "4 columns"),
        ("target_perframe", np.full((8, 3), 2), "0 and 1"),
        ("target_perframe", np.ones((8, 3)), "background"),
    ],
)
def test_faulty_arrays(tmp_path, folder, array, message):
    write_features(tmp_path, "ab", 3)
    save(tmp_path, folder, "b", array)
    with pytest.raises(ZooError, match=rf"b\.npy.*{message}"):
        list_clips(tmp_path)
