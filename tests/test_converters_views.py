import gzip
import random
from collections import Counter, defaultdict

import pytest

from zoo.converters import assign_splits, finder, list_clips, list_unlabelled
from zoo.errors import ZooError
from zoo.records.identity import group_copies

HEADER = "video,label,recording,view,split,group\n"
PAIRS = "a,fall,r1,door,,ann\nb,fall,r1,desk,,ann\nc,sit,r2,door,,bob\nd,sit,r2,desk,,bob\n"


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.fixture
def read(tmp_path):
    touch(tmp_path, [f"{name}.mp4" for name in "abcd"])

    def read(text, **options):
        (tmp_path / "views.csv").write_text(text, encoding="utf-8")
        return list_clips(tmp_path / "views.csv", **options)

    return read


@pytest.fixture
def named(tmp_path, monkeypatch):
    """Lists a folder that holds these names, without making the files."""

    def named(names, **options):
        monkeypatch.setattr(finder, "find_videos", lambda source: {name: source / name for name in names})
        return list_clips(tmp_path, **options)

    return named


def column(listing, field):
    return [getattr(clip, field) for clip in listing.clips]


@pytest.mark.parametrize(
    "header", [HEADER, "File,Action,Take,Camera,Set,Person\n", "clip,class,session_id,cam,split,actor\n"]
)
def test_a_table_of_views_is_known_by_its_columns(read, header):
    listing = read(header + PAIRS)
    assert (listing.format, listing.classes) == ("views", ("fall", "sit"))
    assert column(listing, "recording") == ["r1", "r1", "r2", "r2"]
    assert column(listing, "view") == ["door", "desk", "door", "desk"]
    assert column(listing, "group") == ["ann", "ann", "bob", "bob"]


@pytest.mark.parametrize(
    "text",
    [
        "video,label,session,camera\na,fall,monday,1\nb,sit,monday,1\nc,sit,monday,2",
        "video,label,session,take,camera\na,fall,monday,1,1\nb,sit,monday,2,1",
        "video,label,camera,cam\na,fall,1,1\nb,sit,1,2",
    ],
)
def test_notes_in_a_table_of_clips_are_not_views(read, text):
    listing = read(text)
    assert listing.format == "table"
    assert not any(column(listing, "recording"))


def test_one_row_speaks_for_its_recording_even_if_its_video_is_absent(read):
    listing = read(HEADER + "gone,fall,r1,roof,test,ann\na,,R1,door,,\nb,,r1,desk,,\nc,sit,r2,door,,")
    assert column(listing, "label") == ["fall", "fall", "sit"]
    assert column(listing, "split") == ["test", "test", None]
    assert column(listing, "group") == ["ann", "ann", "r2"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,fall,r,1\nb,sit,r,2", {}, "label 'fall' in views.csv row 2, but 'sit' in views.csv row 3"),
        ("a,fall,r,1,,ann\nb,fall,r,2,,bob", {}, "has one group"),
        ("a,fall,r,1\nb,fall,r,1", {}, "both the view '1'"),
        ("a,fall,r,1\na,fall,s,1", {}, "has one recording"),
        ("a,fall,r,1\nb,fall,,2", {}, "row 3 has no recording"),
        ("a,fall,r,1,train\nb,fall,r,2,test", {}, "--protocol cross-view"),
        ("a,fall,r,1,train\nb,fall,r,2,val", {"protocol": "cross-view"}, "one split"),
        ("a,fall,r,1,train\nb,fall,r,2,test\nc,sit,s,2,train", {"protocol": "cross-view"}, "is for testing"),
        ("a,fall,r,1,train", {"hold_out": "r"}, "already given"),
        ("a,,r,1\nb,,r,2", {"hold_out": "r"}, "no labels"),
        ("a,fall,r,1\nb,,s,1\nc,,t,1", {}, "Most recordings have no label"),
        (PAIRS, {"hold_out": "eve"}, "no such group. Choose from: ann, bob"),
        (PAIRS, {"hold_out": "ann", "protocol": "cross-view"}, "no such camera"),
        (PAIRS, {"hold_out": "ann,bob"}, "nothing to train on"),
        (PAIRS, {"hold_out": "door,desk", "protocol": "cross-view"}, "none to train on"),
        (PAIRS, {"protocol": "cross-veiw"}, "Did you mean 'cross-view'"),
        (PAIRS, {"protocol": "cross-setup"}, "Only NTU"),
    ],
)
def test_bad_tables_and_options(read, rows, options, message):
    with pytest.raises(ZooError, match=message):
        read(HEADER + rows, **options)


def test_cross_view_keeps_given_splits_and_warns_of_no_leak(read, news):
    listing = read(HEADER + "a,x,r,1,train\nb,x,r,2,test\nc,x,s,1,val\nd,x,s,2,", protocol="cross-view")
    assert [clip.split for clip in assign_splits(listing.clips)] == ["train", "test", "validation", "test"]
    assert "two sides" not in news.text


def test_clips_without_views_hold_out_groups_but_have_no_protocol(read):
    table = "video,label,person\na,fall,Ann\nb,fall,Bob\nc,sit,"
    assert column(read(table, hold_out=["ANN"]), "split") == ["test", "train", "train"]
    with pytest.raises(ZooError, match="has no views"):
        read(table, protocol="cross-subject")
    with pytest.raises(ZooError, match="have none"):
        read("video,label\na,fall", hold_out="ann")


@pytest.mark.parametrize(
    "text", ["video,take,cam\na,r,1\nb,r,2\nc,s,1\nd,s,2", HEADER + "a,,r,1\nb,,r,2\nc,,s,1,test\nd,,s,2"]
)
def test_a_table_with_no_labels_is_all_for_training(read, tmp_path, text):
    listing = read(text)
    assert (listing.classes, listing.labelled) == (("",), False)
    assert {clip.split for clip in assign_splits(listing.clips)} == {"train"}
    assert column(listing, "recording") == ["r", "r", "s", "s"]
    assert list_clips(tmp_path) == list_unlabelled(tmp_path) == listing


def test_unlabelled_listings_drop_labels_and_keep_views(read, tmp_path):
    read(HEADER + PAIRS)
    touch(tmp_path / "ntu", ["S001C001P003R001A002_rgb.avi", "S001C002P003R001A002_rgb.avi"])
    for source, views in (
        (tmp_path / "views.csv", ["door", "desk"] * 2),
        (tmp_path / "ntu", ["C001", "C002"]),
    ):
        listing = list_unlabelled(source)
        assert (listing.classes, set(column(listing, "label"))) == (("",), {""})
        assert column(listing, "view") == views


def test_ntu_120(named):
    names = ["S018C001P045R001A120_rgb.avi", "S019C002P046R001A061_rgb.avi", "S020C003P048R002A001_rgb.avi"]
    listing = named([*names, "S018C001P045R001A120_ir.avi"])
    assert (len(set(listing.classes)), column(listing, "name")) == (120, names)
    assert column(listing, "label")[1:] == ["put on headphone", "drink water"]
    assert column(listing, "split") == ["train", "train", "test"]
    assert column(named(names, protocol="cross-setup"), "split") == ["train", "test", "train"]
    assert column(named(names, hold_out="45"), "split") == ["test", "train", "train"]


def test_split_folders_around_a_dataset_are_kept(named):
    names = ["test/S001C001P001R001A001_rgb.avi", "train/S001C001P003R001A001_rgb.avi"]
    assert column(named(names), "split") == ["test", "train"]
    with pytest.raises(ZooError, match="--protocol cross-view"):
        named([*names, "train/S001C002P001R001A001_rgb.avi"])


@pytest.mark.real
@pytest.mark.parametrize(("protocol", "train", "test"), [(None, 40091, 16487), ("cross-view", 37646, 18932)])
def test_ntu_splits_have_their_published_sizes(shared, named, news, protocol, train, test):
    folder = shared / "data/annotations/ntu"
    names = gzip.decompress((folder / "sample_names.txt.gz").read_bytes()).decode().split()
    listing = named([f"{name}_rgb.avi" for name in names], protocol=protocol)
    assert list(listing.classes) == (folder / "label_map_ntu60.txt").read_text().splitlines()
    clips = assign_splits(listing.clips)
    counts = Counter(clip.split for clip in clips)
    assert (counts["train"] + counts["validation"], counts["test"]) == (train, test)
    assert 0.1 < counts["validation"] / train < 0.2
    people = [{clip.group for clip in clips if clip.split == split} for split in ("train", "validation")]
    assert people[0].isdisjoint(people[1])
    assert "two sides" not in news.text


@pytest.mark.real
def test_ixmas_holds_out_actors_with_all_their_takes(shared):
    listing = list_clips(shared / "data/ixmas", hold_out="hedlena, Julien,nicolas")
    assert listing.classes == ("check-watch", "sit-down", "get-up", "walk", "kick", "point")
    assert Counter(column(listing, "split")) == {"train": 252, "test": 108}
    assert set(Counter(column(listing, "recording")).values()) == {2}
    assert len(set(column(listing, "group"))) == 10


@pytest.mark.parametrize("seed", range(60))
def test_no_split_divides_a_recording(named, tmp_path, seed):
    draw = random.Random(seed)
    mode = ("made", "given", "people", "cameras")[seed % 4]
    rows = []
    for take in range(draw.randint(6, 40)):
        label, person = draw.choice("xyz"), draw.choice(["", "", *"pqrst"]) if take else "p"
        split = draw.choice(["", "", "", "train", "val", "test"]) if mode == "given" else ""
        for place, camera in enumerate(draw.sample("123", draw.randint(1, 3) if take else 3)):
            rows.append(f"{take}-{camera}.mp4,{label},r{take},{camera},{'' if place else split},{person}")
    (tmp_path / "views.csv").write_text(HEADER + "\n".join(draw.sample(rows, len(rows))))
    options = {"people": {"hold_out": "P"}, "cameras": {"protocol": "cross-view", "hold_out": "2"}}
    listing = named([row.partition(",")[0] for row in rows], **options.get(mode, {}))
    contents = [str(draw.randrange(5 * len(rows))) for _ in rows]  # a few are copies
    clips = assign_splits(group_copies(listing.clips, contents), seed)
    sides = defaultdict(set)
    for listed, clip, content in zip(listing.clips, clips, contents, strict=True):
        assert listed.split in (None, "train", clip.split)
        if mode in options:
            assert (clip.split == "test") == (listed.group == "p" if mode == "people" else clip.view == "2")
        if not (mode == "cameras" and clip.split == "test"):
            sides["recording", clip.recording].add(clip.split)
        if mode == "made":
            sides["group", listed.group].add(clip.split)
            sides["copy", content].add(clip.split)
    assert all(len(splits) == 1 for splits in sides.values())
