import pytest

from zoo.converters import read_boxes
from zoo.errors import ZooError

HEADER = "video,x,y,width,height\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "boxes.csv").write_text(text, encoding="utf-8")
        return read_boxes(tmp_path / "boxes.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.mp4,20,10,60,40",
        "File,Left,Top,Right,Bottom\nA,20,10,80,50",
        "video,y1,x1,y2,x2\na.avi,0.1,0.1,0.5,0.4",
        "filename,width,height,class,xmin,ymin,xmax,ymax\nrun\\a.mp4,200,100,person,20,10,80,50",
        "Boxes\n\nvideo;x;y;w;h\nD:\\old\\run\\a.mp4;0,1;0,1;0,3;0,4",
        HEADER + "a.mp4,20,10,10,10\na,70,40,10,10\na.mp4,,,,\nwalk/a.mp4,0,0,5,5",
    ],
)
def test_ways_to_write_one_box(read, text):
    assert read(text).of("/gym/run/a.mp4").at(3, 90, 100, 200) == pytest.approx((10, 20, 40, 60))


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [("time", "1", "0:02"), ("time_ms", "1000", "2000"), ("Seconds", "1", "2"), ("frame_no", "10", "20")],
)
def test_the_last_box_that_has_begun_holds(read, heading, first, second):
    boxes = read(f"video,{heading},x,y,w,h\na,{second},7,0,9,9\na,{first},3,0,9,9").of("a.mp4")
    assert [boxes.at(n / 10, n, 50, 50)[1] for n in (0, 10, 19, 20, 99)] == [3, 3, 3, 7, 7]


def test_a_box_is_cut_to_the_frame_and_must_touch_it(read):
    table = read(HEADER + "a,-5,30,20,40\nb,60,0,9,9")
    assert table.of("a.mp4").at(0, 0, 50, 50) == (30, 0, 20, 15)
    with pytest.raises(ZooError, match="outside the frame"):
        table.of("b.mp4").at(0, 0, 50, 50)


def test_names_that_fit_no_video_or_two(read):
    table = read(HEADER + "run/a.mp4,0,0,9,9\nwalk/a.mp4,1,1,9,9\nb.mp4,0,0,9,9")
    with pytest.raises(ZooError, match=r"boxes\.csv has no box for a\.mp4"):
        table.of("/gym/sit/a.mp4")
    with pytest.raises(ZooError, match="could be any of"):
        table.of("a.mp4")
    assert table.of("/gym/run/b.mp4") == table.of("run/b.mp4")
    with pytest.raises(ZooError, match="whole path"):
        table.of("/gym/walk/b.mp4")


def test_the_digest_follows_the_boxes(read):
    digest = read(HEADER + "a,0,0,9,9\nb,1,1,9,9").digest
    assert digest == read("video;x1;y1;x2;y2\nb;1;1;10;10\na;0;0;9;9").digest
    assert digest != read(HEADER + "a,0,0,9,9\nb,1,1,9,8").digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,x,y\na,1,2", "no column for a box's width"),
        ("a,1,2,3,4", "video,x,y,width,height"),
        (HEADER + "a,1,2,,4", "row 2: the 'width' cell is empty"),
        (HEADER + "a,1,2,nan,4", "row 2: 'nan' is not a number"),
        (HEADER + "a,1,2,0,4", "no area"),
        (HEADER + 'a,"1,250",2,30,40', "thousands"),
        (HEADER + "a,1,2,30,40\nb,0.1,0.1,0.5,0.5", "row 3 gives shares"),
        (HEADER + "a,,,,", "no row with a box"),
        ("video,frame,x,y,w,h\na,1.5,1,2,3,4", "not a frame number"),
    ],
)
def test_bad_tables(read, text, message):
    with pytest.raises(ZooError, match=message):
        read(text)
