import datetime
import random
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from zoo.converters import Clip, Listing, Span, assign_splits, fit_spans, list_clips
from zoo.errors import ZooError

HEADER = "video,label,start,end\n"


@pytest.fixture
def videos(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.mp4").touch()
    return tmp_path


def read(videos, text, **options):
    (videos / "spans.csv").write_text(text, encoding="utf-8")
    return list_clips(videos, annotations=videos / "spans.csv", **options)


def read_sheet(videos, start, end):
    book = openpyxl.Workbook()
    book.active.append(["video", "label", "start", "end"])
    book.active.append(["a", "fall", start, end])
    book.save(videos / "spans.xlsx")
    return list_clips(videos / "spans.xlsx")


def test_rows_join_into_videos(videos):
    listing = read(
        videos,
        "video,label,start,end,split,group\na.mp4,sit,4,9,,ann\na,fall,1,5,val,\nA.MP4,sit,4,9,,\n"
        "b,,,,test,\nc,Background,0,3,,\ngone,sit,1,2,,\n",
    )
    assert (listing.timed, listing.classes, listing.absent) == (
        True,
        ("background", "fall", "sit"),
        ("gone",),
    )
    assert [(c.name, c.label, c.split, c.group, c.spans) for c in listing.clips] == [
        ("a.mp4", "", "validation", "ann", (Span("fall", 1, 5), Span("sit", 4, 9))),
        ("b.mp4", "", "test", None, ()),
        ("c.mp4", "", None, None, ()),
    ]


def test_tables_named_for_splits(videos):
    (videos / "train.csv").write_text(HEADER + "a,fall,1,2")
    (videos / "test.csv").write_text(HEADER + "b,,,")
    assert [clip.split for clip in list_clips(videos, annotations=videos).clips] == ["train", "test"]


def test_times_decide_whether_a_table_is_timed(videos):
    assert not read(videos, HEADER + "a,fall,,").timed
    with pytest.raises(ZooError, match="parts of videos"):
        read(videos, HEADER + "a,fall,1,2", format="table")


@pytest.mark.parametrize(
    "text",
    [
        "video;label;start;end\na;fall;75,5;90",
        "video;label;start;end\na;fall;75,500;90,000",
        HEADER + 'a,fall,"00:01:15,500",1m30s',
        HEADER + "a,fall,1:15.5,90s",
        "video,label,start_ms,end_ms\na,fall,75500,90000",
        "video,label,startInMs,endInMs\na,fall,75500,90000",
        "video,label,Start time (milliseconds),End time (milliseconds)\na,fall,75500,90000",
        "video,label,Start (min),End (min)\na,fall,1:15.5,1.5",
        "video,label,Start (mm:ss),End (mm:ss)\na,fall,75.5,1:30",
        "video,label,Start (hh:mm),End (hh:mm)\na,fall,0:01:15.5,0:01.5",
        "video,label,start_frame,end_frame,start_s,end_s\na,fall,1812,2160,75.5,90",
        "video,label,start,end,camera\na,fall,75.5,90,2",
    ],
)
def test_ways_to_write_one_span(videos, text):
    assert read(videos, text).clips[0].spans == (Span("fall", 75.5, 90),)


@pytest.mark.parametrize(
    ("start", "end", "seconds"),
    [
        (75.5, 90, (75.5, 90)),
        (datetime.time(0), datetime.time(0, 1, 15, 500_000), (0, 75.5)),
        (datetime.timedelta(seconds=75.5), datetime.timedelta(days=1, seconds=61), (75.5, 86461)),
    ],
)
def test_spreadsheet_cells(videos, start, end, seconds):
    assert read_sheet(videos, start, end).clips[0].spans == (Span("fall", *seconds),)


def test_minutes_that_a_spreadsheet_took_for_hours(videos, news):
    listing = read_sheet(videos, datetime.time(1, 15), datetime.time(1, 30))
    assert "whole number of minutes" in news.text
    with pytest.raises(ZooError, match=r"spans.xlsx row 2.*hours and minutes"):
        fit_spans(listing, {"a.mp4": 120})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,fall,5,5", "row 2: the end"),
        (HEADER + "a,fall,-1,5", "row 2.*negative"),
        (HEADER + "a,fall,1,NaN", "row 2.*not a time"),
        (HEADER + "a,fall,1,", "row 2.*no end"),
        (HEADER + "a,fall,1,2\nb,fall,,", "row 3.*no start"),
        (HEADER + "a,,1,2", "row 2.*no label"),
        (HEADER + "a,fall,1,2\n,fall,3,4", "row 3.*video is missing"),
        (HEADER + "a,fall,1,5,7,5", "row 2.*decimal comma"),
        ("video,label,start,end,notes\na,fall,1,5,7,", "row 2.*decimal comma"),
        ("video,label,start,end,group\na,fall,1,5,7\nb,fall,1,2", "row 2.*decimal comma"),
        (HEADER + 'a,fall,5,9\nb,fall,"1,100","1,200"', "row 3.*thousands"),
        ("video,label,start_frame,end_frame\na,fall,1,2", "not in seconds"),
        ("video,label,frame_start,frame_end\na,fall,1,2", "not in seconds"),
        ("video,label,Start (frames),End (frames)\na,fall,1,2", "not in seconds"),
        ("video,label,start_ms,end\na,fall,1,2", "different units"),
        ("video,label,start,duration\na,fall,1,2", "no 'end' column"),
        ("video,label,start,end,split\na,fall,1,2,train\na,fall,3,4,test", "row 2.*row 3"),
    ],
)
def test_faults(videos, text, message):
    with pytest.raises(ZooError, match=message):
        read(videos, text)


def timed(name, *labels, **fields):
    return Clip(Path(name), name, "", spans=tuple(Span(label, 0, 1) for label in labels), **fields)


def test_fitting_published_spans(news):
    spans = (Span("x", 1, 2), Span(None, 8, 12, "line 2"), Span("x", 10, 11, "line 3"))
    clips = (Clip(Path("a"), "a", "", spans=spans), timed("unreadable", "x"))
    [clip] = fit_spans(Listing("thumos14", clips, (), (), timed=True, official=True), {"a": 10})
    assert clip.spans == (Span("x", 1, 2), Span(None, 8, 10))
    late, clipped = news.messages
    assert "line 3" in late and "line 2" in clipped


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_stratified_by_spans(seed):
    rng = random.Random(seed)
    clips = [timed(f"v{n}", *rng.sample("pqrs", rng.randint(0, 2)), group=f"g{n // 2}") for n in range(200)]
    clips = assign_splits([*clips, timed("only", "p", "rare")], seed)
    assert clips[-1].split == "train"
    assert len({(clip.group, clip.split) for clip in clips}) == 101
    for labels in ("p", "q", "r", "s", ""):
        sides = Counter(c.split for c in clips if labels in ([s.label for s in c.spans] or [""]))
        assert all(0.1 < sides[split] / sides.total() < 0.25 for split in ("validation", "test"))


@pytest.mark.parametrize(
    "labels", [["x"], ["x", "x", "x"], ["x", "y", "", "", ""]], ids=["one", "three", "no action to spare"]
)
def test_few_videos_all_train(labels):
    clips = [timed(f"v{n}", *label) for n, label in enumerate(labels)]
    assert {clip.split for clip in assign_splits(clips)} == {"train"}
