"""Each limit of docs/limits.md is refused in a process whose memory and processor time are capped."""

import re
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import openpyxl
import pytest

import zoo
from zoo.converters import list_clips, text, workbook
from zoo.converters.class_count import MAX_CLASSES
from zoo.errors import ZooError
from zoo.video.address import MOST_CAMERAS
from zoo.video.pixels import MAX_PIXELS

# The cap on memory counts from after the imports, whose threads reserve more on larger machines.
CAPPED = """
import resource, sys, psutil
{imports}
from zoo.errors import ZooError
memory = psutil.Process().memory_info().vms + 500 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
seconds = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + 10
resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
for call in sys.argv[1:]:
    try:
        eval(call)
        print("accepted")
    except ZooError as error:
        print(error)
"""


def refusals(folder, imports, *calls):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    command = [sys.executable, "-c", CAPPED.format(imports=imports), *calls]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    messages = result.stdout.splitlines()
    assert len(messages) == len(calls)
    return messages


def black_png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((side // 8 + 1) * side), 1))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def test_oversized_frames(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n")
    screen = struct.pack("<HH", 16000, 16000) + b"\x80\0\0" + bytes(6)
    (tmp_path / "a.gif").write_bytes(b"GIF89a" + screen + b",\0\0\0\0\1\0\1\0\0\2\2D\1\0;")
    for side in (12800, 24000):
        (tmp_path / f"frames{side}").mkdir()
        (tmp_path / f"frames{side}/1.png").write_bytes(black_png(side))
    names = ["a.y4m", "a.gif", "frames12800", "frames24000"]
    messages = refusals(tmp_path, "from zoo import video", *(f"next(video.frames({n!r}))" for n in names))
    for name, message in zip(names, messages, strict=True):
        assert name in message and "134,217,728 pixels" in message


def test_oversized_tables_and_lists(tmp_path):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "rows.csv").write_text("video,label\n" + "a.mp4,run\n" * text.MAX_ROWS)
    (tmp_path / "rows.txt").write_text("a.mp4 0\n" * (text.MAX_ROWS + 1))
    (tmp_path / "line.txt").write_text("1 " * 500_000 + "x")
    (tmp_path / "classes.csv").write_text("video,label\n" + "".join(f"{n},{n}\n" for n in range(10_001)))
    with (tmp_path / "bytes.csv").open("wb") as sparse:
        sparse.truncate(text.MAX_BYTES + 1)
    book = openpyxl.Workbook()
    for row in [("video", "label"), *[("a", "run")] * 5000]:
        book.active.append(row)
    book.active["XFD2"] = "a stray note in the last column"
    book.save(tmp_path / "wide.xlsx")
    expected = {
        "rows.csv": "more than 2,000,000 rows",
        "rows.txt": "more than 2,000,000 rows",
        "line.txt": "no lines like",
        "classes.csv": "10,001 classes, over the limit of 10,000",
        "bytes.csv": "over 256 MB",
        "wide.xlsx": "accepted",
    }
    calls = [f"list_clips({name!r})" for name in expected]
    messages = refusals(tmp_path, "import openpyxl; from zoo.converters import list_clips", *calls)
    for wanted, message in zip(expected.values(), messages, strict=True):
        assert wanted in message


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * (10**6 + 1))
    with pytest.raises(ZooError, match=r"a\.xlsx unpacks to over 1 MB"):
        list_clips(tmp_path / "a.xlsx")


def test_too_many_classes_or_cameras_for_a_model(tmp_path):
    imports = (
        "import zoo.api; from zoo.records.recorder import record_views; "
        f"sys.path.insert(0, {str(Path(__file__).parents[1])!r}); from tests import stand_ins"
    )
    cameras = "[f'rtsp://127.0.0.1:0/{n}' for n in range(65)]"  # nothing can listen on port 0
    messages = refusals(
        tmp_path,
        imports,
        "zoo.build('c3d', classes=10**9)",
        "zoo.build('c3d', classes=range(10**9))",
        f"stand_ins.timed().stream({cameras})",
        f"record_views({cameras}, 'footage', 3)",
    )
    assert all("1,000,000,000 classes, over the limit of 10,000" in each for each in messages[:2])
    assert all("65 live sources, but one run takes at most 64" in each for each in messages[2:])


@pytest.mark.parametrize("classes", [2.5, -3, ["a", "b", "a"]])
def test_classes_that_are_no_count_and_no_set_of_names(classes):
    with pytest.raises(ZooError, match=r"(?i)class"):
        zoo.build("c3d", classes=classes)


def test_the_manual_states_the_limits():
    page = (Path(__file__).parents[1] / "docs/limits.md").read_text(encoding="utf-8")
    stated = {int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", page)}
    megabytes = text.MAX_BYTES // 10**6, workbook.MAX_UNPACKED_BYTES // 10**6
    assert {MAX_PIXELS, text.MAX_ROWS, MAX_CLASSES, MOST_CAMERAS, *megabytes} <= stated
