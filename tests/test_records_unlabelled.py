import itertools

import pytest

import zoo
from tests.clips import moving_square, write_video
from zoo.records.unlabelled import unlabelled_clips

SEEDS = itertools.count()


def write_views(folder, header, *rows):
    for number in range(len(rows)):
        write_video(folder / f"{number}.mp4", moving_square(2, seed=next(SEEDS)))
    (folder / "views.csv").write_text("\n".join([header, *(f"{n},{row}" for n, row in enumerate(rows))]))
    return folder


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    rows = ["sit,take1,door,train,ann", "fall,take2,door,validation,Bob", "sit,take3,door,test,"]
    write_views(folder / "videos", "video,label,recording,view,split,group", *rows)
    return zoo.convert(folder / "videos", folder / "records")


@pytest.mark.parametrize(
    ("row", "kept", "told"),
    [
        ("take3,door,", True, "other footage from the same camera: take3"),
        ("bob,door,", True, ""),
        ("take9,door,take3", True, ""),
        ("take9,door,ann", True, ""),
        ("take9,door,bob", False, "held-out group or recording: 0.mp4"),
        ("take3,desk,", False, "held-out group or recording: 0.mp4"),
        ("take2,desk,", False, "held-out group or recording: 0.mp4"),
    ],
)
def test_only_what_may_show_held_out_events_or_people_is_left_out(labelled, tmp_path, news, row, kept, told):
    folder = write_views(tmp_path / "more", "video,recording,view,group", row)
    assert len(unlabelled_clips(folder, labelled)) == kept
    assert told in news.text if told else "held-out" not in news.text
