import csv
import json
import signal
import subprocess
import sys

import pytest

from tests import stand_ins
from tests.clips import write_video
from zoo.cli import event_formats
from zoo.cli.main import run
from zoo.inference import loading
from zoo.inference.events import Event

WITH_STAND_IN = """
from tests import stand_ins
from zoo.cli import main
from zoo.inference import loading
loading.load = lambda **_: stand_ins.timed()
main.main()
"""


@pytest.fixture
def stream(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(loading, "load", lambda **_: stand_ins.timed())
    monkeypatch.chdir(tmp_path)
    write_video("door.mp4", stand_ins.lit(5, (2, 4)), 20)
    return lambda *arguments: (run(["stream", "--model", "any", *arguments]), *capsys.readouterr())


def test_text_and_json(stream):
    assert stream("door.mp4")[1].splitlines() == [
        "00:00:02.000  door.mp4  start  light 100%",
        "00:00:04.000  door.mp4  end  light 100%  lasted 2.00 s",
    ]
    common = {"source": "door.mp4", "label": "light", "start": 2, "score": pytest.approx(1, abs=0.01)}
    assert list(map(json.loads, stream("door.mp4", "--json")[1].splitlines())) == [
        {"type": "start", "end": None, **common},
        {"type": "end", "end": 4, **common},
    ]


def test_a_summary_follows_the_events(stream):
    assert stream("door.mp4", "--summary")[1].splitlines()[2:] == [
        "door.mp4: watched for 5.00 s",
        "  light                2.00 s   40.0%  1 event",
        "  (no behaviour)       3.00 s   60.0%",
    ]
    status, out, _ = stream("absent.mp4", "door.mp4", "--summary", "--json")
    assert status == 1 and json.loads(out.splitlines()[-1]) == {
        **{"type": "summary", "source": "door.mp4", "watched": 5, "idle": 3, "offline": 0},
        "behaviours": [{"label": "light", "seconds": 2, "share": 0.4, "events": 1}],
    }


@pytest.mark.parametrize("kind", ["csv", "vtt"])
def test_a_summary_stays_out_of_tables_and_subtitles(stream, tmp_path, kind):
    plain = stream("door.mp4", "--format", kind)[1]
    _, out, err = stream("door.mp4", "--format", kind, "--summary")
    assert out == plain and "watched for 5.00 s" in err
    assert stream("door.mp4", "--output", f"a.{kind}", "--summary")[1] == err
    assert (tmp_path / f"a.{kind}").read_text() == plain


def test_the_extension_picks_the_format(stream, tmp_path):
    assert stream("door.mp4", "--output", "a.VTT") == (0, "", "")
    assert (tmp_path / "a.VTT").read_text() == "WEBVTT\n\n00:00:02.000 --> 00:00:04.000\nlight\n"
    stream("door.mp4", "--output", "a.csv", "--confirm", "9")
    assert (tmp_path / "a.csv").read_text() == "type,source,label,start,end,score,time\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("door.mp4 --output door.mp4 --json", "names a video"),
        ("kept.csv --output ./kept.csv", "names a video"),
        ("absent.mp4 --output kept.csv", "no such file"),
        ("door.mp4 --output no/a.csv", "folder that exists"),
        ("door.mp4 --output a.xyz", "--format"),
        ("door.mp4 --json --format csv", "disagree"),
        ("door.mp4 --format cvs", "Did you mean 'csv'"),
        ("door.mp4 kept.csv --format vtt", "one video"),
        ("door.mp4 --confirm 0", "confirm"),
        ("rtps://me:hunter@127.0.0.1/1", "rtsp://"),
        ("door.mp4 --threshold rtsp://me:hunter@127.0.0.1/1", "threshold"),
        ("door.mp4 --format=rtsp://me:hunter\\@127.0.0.1/1", "Unknown format"),
    ],
)
def test_mistakes_harm_no_file_and_show_no_password(stream, tmp_path, arguments, message):
    (tmp_path / "kept.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = stream(*arguments.split())
    assert status == 1 and not out and message in err and "hunter" not in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_labels_stay_text_and_cues_are_in_order():
    long, short = '=SUM(1,"2")\r3', "a --> <b> &\n\nc"
    events = [
        Event("start", "@x", long, 1, None, 0.5),
        Event("start", "@x", short, 2, None, 0.5),
        Event("end", "@x", short, 2, 3, 0.5),
        Event("end", "@x", long, 1, 3659.9996, 0.5),
        Event("offline", "@x", None, 3660, None, None),
    ]
    rows = list(csv.DictReader(event_formats.table(events)))
    assert [row["label"] for row in rows] == [f"'{long}", short, short, f"'{long}", ""]
    assert rows[0]["source"] == "'@x"
    assert "".join(event_formats.subtitles(events)).split("\n\n")[1:] == [
        '00:00:01.000 --> 01:01:00.000\n=SUM(1,"2") 3',
        "00:00:02.000 --> 00:00:03.000\na --&gt; &lt;b&gt; &amp; c\n",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals to one process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_open_events(tmp_path, pytestconfig, number):
    path = write_video(tmp_path / "a.mkv", stand_ins.lit(0.1, (0, 1)), times=[0, 200_000])
    arguments = [sys.executable, "-c", WITH_STAND_IN, "stream", path, "--model", "any", "--json", "--summary"]
    with subprocess.Popen(arguments, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["type"] == "start"
        process.send_signal(number)
        last, summary = map(json.loads, process.stdout)
    assert last["type"] == "end" and last["end"] < 200_000 and process.returncode == 128 + number
    assert summary["type"] == "summary" and summary["watched"] == last["end"]


def test_help_and_the_predictor_do_not_import_tensorflow():
    code = "import sys, zoo.cli.main as m, zoo; m.run(['stream', '-h']); zoo.Predictor; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    modules = done.stdout.splitlines()[-1].split()
    assert "--threshold" in done.stdout and not {"tensorflow", "keras"} & set(modules)
