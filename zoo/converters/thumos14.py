"""THUMOS'14's official lists: a file `CLASS_val.txt` or `CLASS_test.txt` for each class and split."""

import re
from collections.abc import Iterable
from pathlib import Path

from zoo.converters.entries import Annotations, Entry
from zoo.converters.listing import Span
from zoo.converters.lists import TIME, read_list
from zoo.converters.text import read_text
from zoo.converters.times import parse_time
from zoo.converters.walk import files_named
from zoo.errors import ZooError, some
from zoo.progress import log

CLASSES = (
    *("BaseballPitch", "BasketballDunk", "Billiards", "CleanAndJerk", "CliffDiving", "CricketBowling"),
    *("CricketShot", "Diving", "FrisbeeCatch", "GolfSwing", "HammerThrow", "HighJump", "JavelinThrow"),
    *("LongJump", "PoleVault", "Shotput", "SoccerPenalty", "TennisSwing", "ThrowDiscus", "VolleyballSpiking"),
)
AMBIGUOUS = "ambiguous"
_LABELS = {name.lower(): name for name in CLASSES} | {AMBIGUOUS: None}
_LIST_NAME = rf"({'|'.join(_LABELS)})_(val|test)\.txt"
_VIDEO = r"video_(validation|test)_\d{7}"
_LINE = (
    rf"({_VIDEO})(?:\.\w+)?(?:(?P<comma> *, *)|[\s;|]+)"
    rf"(?P<start>{TIME})(?(comma) *, *|[\s;|]+)(?P<end>{TIME})"
)
_MISLABELLED = ("video_test_0000270", "video_test_0001496")


def read(annotations: Path, fold: int) -> Annotations:
    paths = lists_in(annotations)
    if not paths:
        raise ZooError(
            f"{annotations} has no lists like Diving_val.txt. Give the folder that holds THUMOS'14's "
            "two folders of temporal annotations."
        )
    entries = []
    for path in paths:
        label = _LABELS[path.stem.lower().partition("_")[0]]
        for where, match in read_list(path, _LINE, "video_test_0000004 0.2 1.1"):
            span = Span(label, parse_time(match["start"]), parse_time(match["end"]), where)
            entries.append(Entry(where, (match[1].lower(),), "", split_of_video(match[1]), spans=(span,)))
    return Annotations(entries, CLASSES, official=True, timed=True)


def is_thumos14(annotations: Path) -> bool:
    """The lists' names are not enough: anyone may call a list `diving_val.txt`."""
    return any(re.search(_VIDEO, read_text(path), re.IGNORECASE) for path in lists_in(annotations))


def lists_in(annotations: Path) -> list[Path]:
    """The lists here and in the folders that unpacking the archives leaves."""
    folders = level = [annotations]
    for _ in range(3):
        below = (path for folder in level for path in files_named(folder, ".*(annotation|val|test).*"))
        level = [path for path in below if path.is_dir()]
        folders = folders + level
    return [path for folder in folders for path in files_named(folder, _LIST_NAME)]


def split_of_video(name: str) -> str | None:
    """The field trains on the validation videos, since the training videos are trimmed clips."""
    match = re.fullmatch(_VIDEO, name.lower())
    return match and ("test" if match[1] == "test" else "train")


def report_mislabelled(names: Iterable[str]) -> None:
    if found := [name for name in names if Path(name).stem in _MISLABELLED]:
        log.warning(
            f"THUMOS'14's labels are known to be wrong for {some(found)}. They are scored as they are; "
            "move the files out of the source folder to leave them out."
        )
