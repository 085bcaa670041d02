"""Seeded checks of what must hold for any input. Times, splits and events have more in their own files."""

import contextlib
import csv
import io
import itertools
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from zoo.card import EventRule, InputSpec
from zoo.converters import Clip, Span, assign_splits, list_clips, read_boxes
from zoo.errors import ZooError, redact
from zoo.inference.events import EventDetector, Step
from zoo.video import views
from zoo.video.sampler import Sampler

LABELS = ["NA", "007", "7", "1e3", "None", "TRUE", "Café", "sit, then stand", 'say "hi"', "a;b|c", "#1", "=1"]
STEMS = ["a b", "50% [1]", "take.2", "Señor", "007", "it's, (1)", "%03d"]
VIDEOS = ["a.mp4", "b.mp4", "A/v_A_g01_c01.avi", "video_test_0000004.mp4"]
SAMPLES = {
    "clips.csv": "video,label,split,group\na.mp4,run,train,x\nb.mp4,walk,test,y\n",
    "spans.csv": "video,label,start,end\na.mp4,run,1.5,0:03\nb.mp4,walk,2,4\n",
    "cameras.csv": "video,label,recording,view\na.mp4,run,1,door\nb.mp4,run,1,desk\n",
    "boxes.csv": "video,time,x,y,w,h\na.mp4,0,1,2,30,40\na.mp4,1.5,3,4,30,40\n",
    "kinetics.csv": "label,youtube_id,time_start,time_end,split\nrun,a,1,11,train\nwalk,b,0,10,val\n",
    "train.txt": "a.mp4 0\nb.mp4 1\n",
    "trainlist01.txt": "A/v_A_g01_c01.avi 1\n",
    "run_test_split1.txt": "a.mp4 1\nb.mp4 2\n",
    "Diving_test.txt": "video_test_0000004 0.2 1.1\n",
    "GT-train.txt": "a\tWave\t1.5\t3\t0\t1\n",
    "net.json": '{"a": {"subset": "training", "annotations": [{"label": "x", "segment": [1, 2]}]}}',
}
NOISE = [*',;|\t\n"\\/:.-#% 09²é\0', "../", "1e999", "nan", "9" * 5000, "x" * 300, "\ufeff", "[]", "null"]


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def saved_somehow(folder, rows, rng):
    """A table as some program on some system would write it."""
    order = rng.sample(range(len(rows[0])), len(rows[0]))
    header, *body = ([row[place] for place in order] for row in rows)
    header = list(map(rng.choice([str.upper, str.title, str.lower]), header))
    for _ in range(rng.randrange(3)):
        body.insert(rng.randrange(len(body)), [""] * rng.choice([0, len(header)]))
    rows = [*[["Our clips, week 3"], []][: rng.randrange(3)], header, *body]
    if rng.random() < 0.15:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell in (cell for row in book.active.iter_rows() for cell in row if cell.value):
            cell.data_type = "s"
        book.save(folder / "table.xlsx")
        return folder / "table.xlsx"
    text = io.StringIO()
    style = {"delimiter": rng.choice(",;\t|"), "lineterminator": rng.choice(["\n", "\r\n", "\r"])}
    csv.writer(text, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), **style).writerows(rows)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    (folder / "table.csv").write_bytes(text.getvalue().encode(encoding))
    return folder / "table.csv"


@pytest.mark.parametrize("kind", ["table", "spans", "views", "boxes"])
def test_any_table_reads_back_however_it_was_saved(tmp_path, kind):
    names = [f"{stem}.mp4" for stem in STEMS]
    folder = touch(tmp_path / "видео [1] 5%", [*names, ".DS_Store", "Thumbs.db", "._007.mp4"])
    cameras = itertools.count()
    for seed in range(60):
        rng = random.Random(seed)
        truth = {name: (rng.choice(LABELS), rng.randrange(400) / 4) for name in names}
        header, cells = {
            "table": ("label", lambda label, _: [label]),
            "spans": ("label start end", lambda label, at: [label, at, at + 1]),
            "views": ("label recording view", lambda label, at: [label, f"{label} {at}", next(cameras)]),
            "boxes": ("x y width height", lambda _, at: [at, 2, 30, 40]),
        }[kind]
        rows = [["video", *header.split()]]
        for name in rng.sample(names, len(names)):
            typed = rng.choice([name, name.removesuffix(".mp4"), name.upper()])
            rows.append([typed, *map(str, cells(*truth[name]))])
        path = saved_somehow(tmp_path, rows, rng)
        if kind == "boxes":
            table = read_boxes(path)
            found = {name: table.of(folder / name).corners for name in names}
            assert found == {name: ((at, 2, at + 30, 42),) for name, (_, at) in truth.items()}, seed
            continue
        listing = list_clips(folder, annotations=path)
        assert listing.format == kind, seed
        assert {clip.name: clip.spans or clip.label for clip in listing.clips} == {
            name: (Span(label, at, at + 1),) if kind == "spans" else label
            for name, (label, at) in truth.items()
        }, seed


def garbled(text, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", rng.choice(NOISE)]) + text[at + rng.randrange(3) :]
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_any_garbled_file_is_read_or_explained(tmp_path, name):
    folder, path, rng = touch(tmp_path / "videos", VIDEOS), tmp_path / name, random.Random(name)
    outcomes = set()
    for _ in range(200):
        path.write_text(garbled(SAMPLES[name], rng), encoding="utf-8")
        try:
            if name == "boxes.csv":
                read_boxes(path)
            else:
                assert all(
                    clip.path.is_relative_to(folder) for clip in list_clips(folder, annotations=path).clips
                )
            outcomes.add("read")
        except ZooError:
            outcomes.add("explained")
    assert outcomes == {"read", "explained"}


def test_any_damaged_workbook_is_read_or_explained(tmp_path):
    book, path, rng = openpyxl.Workbook(), touch(tmp_path, VIDEOS) / "table.xlsx", random.Random(0)
    for row in [("video", "label"), ("a", "run")]:
        book.active.append(row)
    book.save(path)
    whole = path.read_bytes()
    for _ in range(100):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + rng.randbytes(4) + whole[at + 4 :])
        with contextlib.suppress(ZooError):
            assert list_clips(path).classes == ("run",)


def test_no_password_or_stream_key_survives_redaction():
    rng = random.Random(0)
    for _ in range(500):
        secret = "".join(rng.choices("QZ/@:?#&=% ", k=rng.randrange(8))) + "Q"
        for url in (f"rtsp://me:{secret}@camera/1", f"rtmp://camera/live/{secret}"):
            assert not {"Q", "Z"} & set(redact(url)), url


def test_any_view_lies_inside_its_video():
    rng = np.random.default_rng(0)
    for _ in range(500):
        frames, height, width, *size = rng.integers(1, 60, 5).tolist()
        spec = InputSpec(frames, tuple(size), rng.choice([None, 0.04, 0.5]), rng.choice([None, 0.8, 1.0]))
        duration, augment = rng.uniform(0.01, 30), views.Augment(rng.uniform(0.05, 1), rng.uniform(1, 4))
        for view in (
            views.centre_view(spec, duration, height, width),
            views.random_view(spec, duration, height, width, augment, rng),
        ):
            top, left, rows, columns = view.box
            assert 0 <= top < top + rows <= height and 0 <= left < left + columns <= width
            if spec.interval:
                np.testing.assert_allclose(np.diff(view.times), spec.interval)
                assert 0 <= view.times[0] <= view.times[-1] <= max(duration, frames * spec.interval)
            else:
                assert (view.times // (duration / frames)).tolist() == list(range(frames))


def test_the_sampler_shows_the_last_frame_that_has_begun():
    rng = np.random.default_rng(0)
    for _ in range(100):
        starts = np.cumsum([0, *rng.choice([0, 1, 4, 50], rng.integers(0, 40))])
        moments = np.sort(rng.integers(0, starts[-1] + 20, rng.integers(1, 20)))
        sampler, shown = Sampler({"rgb": InputSpec(1, (2, 2))}, moments / 100), []
        for number, start in enumerate(starts):
            shown += sampler.push(start / 100, np.full((4, 4, 3), number, np.uint8))
        shown += sampler.finish()
        assert [each["rgb"].max() for each in shown] == [np.sum(starts <= at) - 1 for at in moments]


def test_any_timed_or_partly_split_dataset_keeps_groups_and_given_splits():
    for seed in range(200):
        rng = random.Random(seed)
        given = {f"g{n}": rng.choice([None, "train", "test"] if seed % 2 else [None]) for n in range(9)}
        clips = []
        for number in range(rng.randint(1, 40)):
            group = rng.choice([None, *given])
            spans = tuple(Span(label, 0, 1) for label in rng.sample("abcd", rng.randrange(3)))
            clips.append(Clip(Path(), str(number), "", rng.choice([None, given.get(group)]), group, spans))
        result, sides = assign_splits(clips, seed), defaultdict(set)
        for before, after in zip(clips, result, strict=True):
            assert replace(after, split=before.split) == before
            assert after.split in {"test": ["test"], "train": ["train", "validation"]}.get(
                before.split, ["train", "validation", "test"]
            )
            sides[after.group or after.name].add(after.split)
        assert all(len(splits) == 1 for splits in sides.values()), seed
        trained = {span.label for clip in result if clip.split == "train" for span in clip.spans}
        assert {span.label for clip in result if clip.split == "validation" for span in clip.spans} <= trained
        assert assign_splits(clips[::-1], seed) == result[::-1]


def test_any_scores_give_paired_events_that_never_overlap():
    rng = np.random.default_rng(0)
    for _ in range(60):
        end, start = np.sort(rng.random(2))
        detector = EventDetector("abc", EventRule(start, end, *rng.integers(1, 4, 2).tolist()))
        times, width = np.cumsum(rng.uniform(0.1, 1, 60)), rng.uniform(0.1, 4)
        events = [event for at in times for event in detector.update(Step(at, at + width, rng.random(3)))]
        events += detector.close()
        for label in "abc":
            own = [event for event in events if event.label == label]
            assert [event.type for event in own] == ["start", "end"] * (len(own) // 2)
            assert [event.start for event in own[::2]] == [event.start for event in own[1::2]]
            edges = [
                times[0],
                *(at for event in own[1::2] for at in (event.start, event.end)),
                times[-1] + width,
            ]
            assert edges == sorted(edges) and all(0 <= event.score <= 1 for event in own)
