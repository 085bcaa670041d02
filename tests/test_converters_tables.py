import openpyxl
import pytest

from zoo.converters import list_clips
from zoo.errors import ZooError

CLEAN = "video,label,split,group\nrun/a.mp4,Café,train,x\nrun/b.mp4,NA,val,y\nwalk/take.2.mp4,007,,\n"
EXPECTED = [
    ("run/a.mp4", "Café", "train", "x"),
    ("run/b.mp4", "NA", "validation", "y"),
    ("walk/take.2.mp4", "007", None, None),
]


@pytest.fixture
def videos(tmp_path):
    for name, *_ in EXPECTED:
        path = tmp_path / "gym" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return tmp_path / "gym"


def read(videos, text, encoding="utf-8"):
    (videos / "labels.csv").write_bytes(text.encode(encoding))
    return list_clips(videos / "labels.csv")


def summary(listing):
    return [(clip.name, clip.label, clip.split, clip.group) for clip in listing.clips]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (",", ";"),
        (",", "\t"),
        (",", " , "),
        ("\n", "\r"),
        ("\n", "\r\n,,,\r\n\r\n"),
        ("\n", ",notes\n"),
        ("video,label,split,group", "Gym clips, March\n\nFile Name,CLASS,Subset,Subject ID"),
        (".mp4", ""),
        (".mp4", ".AVI"),
        ("run/", "RUN\\"),
        ("run/", ""),
        ("run/", "./run/"),
        ("run/", "gym/run/"),
        ("run/", "../gym/run/"),
        ("run/", "D:\\clips\\run\\"),
        ("run/", "{videos}/run/"),
        ("run/b.mp4", "a,Café,train,x\nrun/b.mp4"),
    ],
)
def test_untidy_tables_read_like_the_clean_one(videos, old, new):
    assert summary(read(videos, CLEAN.replace(old, new.format(videos=videos)))) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["Café", "é", "à", "ÉTÉ", "°", "€5", "Straße"])
def test_encodings_of_short_files(videos, encoding, label):
    assert read(videos, f"video,label\na,{label}", encoding).classes == (label,)


def test_workbook_cells_read_as_shown(videos):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["Title"], [], ["video", "label"], ["a", 7], ["b", 1.0, "a note"], ["take.2", "NA"]]:
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(videos / "labels.xlsx")
    assert [clip.label for clip in list_clips(videos / "labels.xlsx").clips] == ["007", "1", "NA"]
    book.copy_worksheet(sheet)
    book.save(videos / "labels.xlsx")
    with pytest.raises(ZooError, match="several sheets"):
        list_clips(videos / "labels.xlsx")


def test_spellings_of_a_label_are_merged_aloud(videos, news):
    listing = read(videos, "video,label\na,sit down\nb,Sit  Down\ntake.2, sit down \n")
    assert listing.classes == ("sit down",)
    assert "'Sit  Down' as 'sit down'" in news.text


@pytest.mark.parametrize("slip", ["run.", "\uff52\uff55\uff4e"])
def test_labels_that_look_alike_stay_apart_aloud(videos, news, slip):
    assert set(read(videos, f"video,label\na,run\nb,{slip}").classes) == {"run", slip}
    assert f"'run' and {slip!r}" in news.text


def test_a_name_too_long_for_the_system_is_only_absent(videos):
    name = "/" + "x" * 300
    assert read(videos, CLEAN + f"{name},hop").absent == (name,)


def test_a_few_absent_videos_are_reported(videos):
    listing = read(videos, CLEAN + "walk/a.mp4,hop\n")
    assert (summary(listing), listing.absent) == (EXPECTED, ("walk/a.mp4",))
    assert "hop" in listing.classes


def test_tables_named_for_their_splits(videos):
    (videos / "train.csv").write_text("video,label\na,run")
    (videos / "val.tsv").write_text("video\tlabel\nb\trun")
    assert [clip.split for clip in list_clips(videos, annotations=videos).clips] == ["train", "validation"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a.mp4,run\nb.mp4,walk", "no header"),
        ("video,label\n", "no rows"),
        ("video,split\na,train", "no 'label' column"),
        ("video,class,action\na,x,y", "'class' and 'action'"),
        ("video,label\na,run\nb,run\nrun/a.mp4,walk", "row 2.*row 4"),
        ("video,label,split\na,run,train\na,run,test", "split 'train'.*row 2.*row 3"),
        ("video,label,split\na,run,trian", "row 2.*'trian'"),
        ("video,label\na,run,fast", "row 2 has more cells"),
        ('video,label\na,"run\nb,walk\n', "row 2.*quote"),
        ("video,label\na,run\nb,\ntake.2,", "Most rows"),
        ("video,label\na,run\nx,run\ny,run", "2 of the 3 listed"),
        ("video,label\0", "not text"),
    ],
)
def test_bad_tables_are_explained(videos, text, message):
    with pytest.raises(ZooError, match=message):
        read(videos, text)


def test_an_ambiguous_name_is_refused(videos):
    (videos / "walk/a.mp4").touch()
    with pytest.raises(ZooError, match=r"row 2.*run/a\.mp4, walk/a\.mp4"):
        read(videos, "video,label\na.mp4,run")


@pytest.mark.parametrize("name", ["../a.mp4", "{parent}/a.mp4"])
def test_a_table_cannot_reach_outside_the_source(videos, name):
    (videos.parent / "a.mp4").touch()
    (videos / "a.mp4").touch()
    with pytest.raises(ZooError, match="is outside"):
        read(videos, f"video,label\n{name.format(parent=videos.parent)},run")
