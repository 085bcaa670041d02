from collections import Counter

import pytest

from zoo.converters import assign_splits, hmdb51, kinetics, list_clips, ucf101
from zoo.errors import ZooError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for stem, text in files.items():
        (folder / f"{stem}.txt").write_text(text, encoding="utf-8")
    return folder


def summary(listing):
    return [(clip.name, clip.label, clip.split) for clip in listing.clips]


def test_class_folders(tmp_path, news):
    touch(tmp_path, "c10/a [1] 5%.MP4", "c2/day/跑步.mov", "train/b.avi", "loose.mp4", "empty/notes.txt")
    touch(tmp_path, "c2/._a.mp4", "c2/Thumbs.db", "c2/cover.jpg", ".cache/a.mp4", "__MACOSX/c2/a.mp4")
    listing = list_clips(tmp_path)
    assert summary(listing) == [
        ("c10/a [1] 5%.MP4", "c10", None),
        ("c2/day/跑步.mov", "c2", None),
        ("train/b.avi", "train", None),
    ]
    assert listing.classes == ("c2", "c10", "train")
    assert "loose.mp4" in news.text
    assert "folders: empty." in news.text


@pytest.mark.parametrize("layout", ["{split}/{label}/a/1.jpg", "{label}/{split}/a/1.jpg"])
def test_split_folders_of_frames(tmp_path, layout):
    pairs = [("Train", "run"), ("VAL", "run"), ("test", "walk")]
    touch(tmp_path, *(layout.format(split=split, label=label) for split, label in pairs))
    clips = list_clips(tmp_path).clips
    assert {(c.split, c.label) for c in clips} == {("train", "run"), ("validation", "run"), ("test", "walk")}
    assert all((clip.path / "1.jpg").is_file() for clip in clips)


def test_frames_beside_their_video_count_once(tmp_path):
    touch(tmp_path, "run/a.mp4", "run/a/1.jpg", "walk/b.mp4")
    assert [clip.name for clip in list_clips(tmp_path).clips] == ["run/a.mp4", "walk/b.mp4"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "store/a.mp4", "gym/walk/b.mp4")
    (tmp_path / "gym/run").symlink_to(tmp_path / "store")
    (tmp_path / "gym/walk/up").symlink_to(tmp_path / "gym")
    assert summary(list_clips(tmp_path / "gym")) == [("run/a.mp4", "run", None), ("walk/b.mp4", "walk", None)]


def test_ucf101_names_give_groups_in_plain_folders(tmp_path):
    touch(tmp_path, "A/v_Archery_g01_c02.avi", "B/v_Biking_g01_c01/1.jpg", "B/other.avi")
    assert [clip.group for clip in list_clips(tmp_path).clips] == ["Archery_g01", None, "Biking_g01"]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ([], {}, "holds no videos"),
        (["a.mp4", "mine.csv"], {}, r"no class folders.*mine\.csv"),
        (["train/a.mp4", "test/b.mp4"], {}, "no class folders"),
        (["UCF/run/a.mp4", "UCF/walk/b.mp4"], {}, "UCF as the source"),
        (["run/a.mp4"], {"format": "ucf"}, "Did you mean 'ucf101'"),
        (["run/a.mp4"], {"format": "table"}, "--annotations"),
        (["run/a.mp4"], {"fold": 2}, "no folds"),
        (["run/a.mp4"], {"annotations": "nowhere.csv"}, "does not exist"),
    ],
)
def test_mistakes_are_explained(tmp_path, names, options, message):
    with pytest.raises(ZooError, match=message):
        list_clips(touch(tmp_path, *names), **options)


def test_mmaction_lists_with_a_label_map(tmp_path):
    videos = touch(tmp_path / "videos", "x/a 2.mp4", "x/b/img_00001.jpg")
    lists = write(
        tmp_path / "lists", gym_train="x/a 2.mp4 1\n", gym_val="x/b 30 0\n", label_map="walk\nrun\n"
    )
    listing = list_clips(videos, annotations=lists)
    assert summary(listing) == [("x/a 2.mp4", "run", "train"), ("x/b", "walk", "validation")]
    assert (listing.format, listing.classes) == ("mmaction", ("walk", "run"))


def test_mmaction_folds(tmp_path):
    write(touch(tmp_path, "a.mp4", "b.mp4"), u_train_split_1="a.mp4 0", u_train_split_2="b.mp4 10")
    assert summary(list_clips(tmp_path, annotations=tmp_path, fold=2)) == [("b.mp4", "10", "train")]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a.mp4 0 1", "several labels"), ("a.mp4 2", "from 0 to 1"), ("a.mp4 0\nb.mp4", "line 2")],
)
def test_bad_mmaction_lists(tmp_path, text, message):
    write(touch(tmp_path, "a.mp4"), clips=text, label_map="walk\nrun")
    with pytest.raises(ZooError, match=message):
        list_clips(tmp_path / "clips.txt")


def test_ucf101_lists_go_on_with_part_of_the_videos(tmp_path):
    videos = touch(tmp_path / "videos", "v_B_g08_c01.mp4")
    lists = write(
        tmp_path / "lists",
        classInd="1 B\r\n2 A\r\n",
        trainlist02="B/v_B_g08_c01.avi 1\r\nA/v_A_g08_c01.avi 2\r\n",
        testlist02="A/v_A_g01_c01.avi\r\n",
    )
    listing = list_clips(videos, annotations=lists, fold=2)
    assert summary(listing) == [("v_B_g08_c01.mp4", "B", "train")]
    assert (listing.classes, len(listing.absent)) == (("B", "A"), 2)
    with pytest.raises(ZooError, match="trainlist01"):
        list_clips(videos, annotations=lists)
    with pytest.raises(ZooError, match="3 of the 3 listed"):
        list_clips(touch(tmp_path / "other", "z.mp4"), annotations=lists, fold=2)


def test_hmdb51_lists(tmp_path):
    names = [f"#{film}_run_f_cm_np1_ba_med_0.avi" for film in "abc"]
    write(tmp_path, run_test_split1="".join(f"{name} {mark} \n" for mark, name in enumerate(names)))
    listing = list_clips(touch(tmp_path / "run", *names), annotations=tmp_path)
    assert summary(listing) == [(names[1], "run", "train"), (names[2], "run", "test")]
    assert [clip.group for clip in listing.clips] == ["#b_run", "#c_run"]
    assert list_clips(tmp_path / "run", annotations=tmp_path / "run_test_split1.txt") == listing


def test_kinetics_tables(tmp_path):
    touch(tmp_path, "part0/-a_b_000417_000427.mp4", "x/y/Id.mp4", "x/iD.mp4")
    header = "label,youtube_id,time_start,time_end\n"
    (tmp_path / "train.csv").write_text(
        header + 'run,-a_b,417,427\n"air drumming",Id,0,10\nrun,gone,1,11\nTotal\n'
    )
    (tmp_path / "test.csv").write_text("youtube_id,time_start,time_end\niD,0,10\n")
    listing = list_clips(tmp_path, annotations=tmp_path)
    assert [(c.group, c.label, c.split) for c in listing.clips] == [
        ("-a_b", "run", "train"),
        ("Id", "air drumming", "train"),
    ]
    assert listing.absent == ("gone_000001_000011",)


@pytest.mark.real
@pytest.mark.parametrize(
    ("reader", "folder", "fold", "classes", "train", "test"),
    [
        (ucf101, "ucfTrainTestlist", 1, 101, 9537, 3783),
        (ucf101, "ucfTrainTestlist", 2, 101, 9586, 3734),
        (ucf101, "ucfTrainTestlist", 3, 101, 9624, 3696),
        *((hmdb51, "hmdb51_splits", fold, 51, 3570, 1530) for fold in (1, 2, 3)),
    ],
)
def test_official_lists_have_their_published_sizes(shared, reader, folder, fold, classes, train, test):
    lists = reader.read(shared / "data/annotations" / folder, fold)
    assert Counter(entry.split for entry in lists.entries) == {"train": train, "test": test}
    assert len(lists.classes) == classes
    sides = {(entry.group, entry.split) for entry in lists.entries}
    assert len(sides) == len({group for group, _ in sides if group})


@pytest.mark.real
def test_the_head_of_kinetics(shared):
    lists = kinetics.read(shared / "data/annotations/kinetics", 1)
    assert (len(lists.entries), len(lists.classes)) == (399, 400)


@pytest.mark.real
def test_ten_classes_of_ucf101(shared):
    listing = list_clips(shared / "data/ucf101_10", annotations=shared / "data/annotations/ucfTrainTestlist")
    counts = Counter(clip.split for clip in assign_splits(listing.clips))
    assert (counts["train"] + counts["validation"], counts["test"]) == (528, 212)
    assert 0.1 < counts["validation"] / 528 < 0.2
