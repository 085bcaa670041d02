import pytest

from zoo.converters import list_clips
from zoo.errors import ZooError

# Each format's list, and its rows.
LISTS = {
    "train.txt": [("A/a.mp4", "0"), ("A/é b.mp4", "1")],
    "trainlist01.txt": [("A/a.mp4", "1"), ("A/é b.mp4", "1")],
    "run_test_split1.txt": [("a.mp4", "1"), ("é b.mp4", "2")],
    "Diving_test.txt": [("video_test_0000004.mp4", "0.5", "2"), ("video_test_0000004.mp4", "3", "4.5")],
    "GT-val.txt": [("a.mp4", "Open door", "0.5", "2", "0", "1"), ("é b.mp4", "Wave", "3", "4.5", "1", "0")],
}
CHANGES = {
    "commas": lambda text: text.replace("\t", ","),
    "semicolons": lambda text: text.replace("\t", "; ").replace(".5", ",5"),
    "bars": lambda text: text.replace("\t", "|"),
    "quotes": lambda text: '"' + text.replace(".5", ",5").replace("\t", '","').replace("\n", '"\n"') + '"',
    "a title": lambda text: "Our lists (second try)\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\r\n \r\n, ,\r\n"),
    "no extensions": lambda text: text.replace(".mp4", ""),
    "capitals": lambda text: text.replace("a.mp4", "A.MP4").replace("video_test", "VIDEO_TEST"),
}


@pytest.fixture
def read(tmp_path):
    videos, lists = tmp_path / "videos", tmp_path / "lists"
    lists.mkdir()
    (videos / "A").mkdir(parents=True)
    for name in ("a.mp4", "é b.mp4", "video_test_0000004.mp4"):
        (videos / "A" / name).touch()

    def read(name, text, encoding="utf-8", label_map=None):
        (lists / name).write_bytes(text.encode(encoding))
        if label_map:
            (lists / "label_map.txt").write_bytes(label_map.encode(encoding))
        return list_clips(videos, annotations=lists / name)

    return read


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", LISTS)
def test_untidy_lists_read_like_the_clean_one(read, name, change):
    text = "\n".join(map("\t".join, LISTS[name]))
    clean = read(name, text)
    assert sum(len(clip.spans) or 1 for clip in clean.clips) == 2
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        assert read(name, CHANGES[change](text), encoding) == clean


@pytest.mark.parametrize(
    "text",
    [
        "NA\n007\nsit, Café",
        "Classes\nNA\n007\nsit, Café",
        "label_name\n\nNA\n\n007\n\nsit, Café\n",
        "Gym actions:\r\nNA\r\n007\r\n\r\nsit, Café",
        'NA,\n"007",\n"sit, Café",\n,',
    ],
)
def test_untidy_label_maps_shift_no_label(read, text):
    listing = read("train.txt", "a 0\né b 2", "cp1252", label_map=text)
    assert listing.classes == ("NA", "007", "sit, Café")


def test_a_first_line_that_may_be_a_title_is_pointed_out(read, news):
    with pytest.raises(ZooError, match="line 1, 'Gym', stands apart"):
        read("train.txt", "a 0\né b 1", label_map="Gym\n\nwalk\nrun")
    read("train.txt", "a 0\né b 1", label_map="Gym\nwalk\nrun")
    assert "'Gym', is a class and not a title" in news.text


@pytest.mark.parametrize(
    "outside", ["../secret.mp4", "A/../../secret.mp4", "..\\secret.mp4", "{}/secret.mp4"]
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.txt", "a 0\n{} 0"),
        ("run_test_split1.txt", "a 1\n{} 1"),
        ("GT-val.txt", "a\tWave\t1\t2\n{}\tWave\t1\t2"),
        ("spans.csv", "video,label,start,end\na,run,1,2\n{},run,1,2"),
        ("cameras.csv", "video,label,recording,view\na,run,1,door\n{},run,1,desk"),
        ("kinetics.csv", "label,youtube_id,time_start,time_end\nrun,a,1,2\nrun,{},1,2"),
    ],
)
def test_no_format_reaches_outside_the_source(read, tmp_path, name, text, outside):
    (tmp_path / "secret.mp4").touch()
    with pytest.raises(ZooError, match="is outside"):
        read(name, text.format(outside.format(tmp_path)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.txt", "a.mp4\né b.mp4 1"),
        ("run_test_split1.txt", "a.mp4 3\né b.mp4 1"),
        ("Diving_test.txt", "video_test_0000004 0.5\nvideo_test_0000004 3 4"),
        ("GT-val.txt", "a\tWave\tn/a\t2\t0\t1\na\tWave\t3\t4\t0\t1"),
    ],
)
def test_a_faulty_first_row_is_no_title(read, name, text):
    with pytest.raises(ZooError, match="line 1 is"):
        read(name, text)


def test_an_empty_label_map_is_an_error(read):
    with pytest.raises(ZooError, match=r"label_map\.txt names no class"):
        read("train.txt", "a 0", label_map="\n")
