"""TVSeries' official lists: `classes.txt` and `GT-train.txt`, `GT-val.txt`, `GT-test.txt`."""

from pathlib import Path

from zoo.converters.entries import Annotations, Entry
from zoo.converters.label_map import read_label_map
from zoo.converters.listing import Span
from zoo.converters.lists import TIME, read_list
from zoo.converters.spelling import folded, usual_spellings
from zoo.converters.split_names import split_of_file
from zoo.converters.times import parse_time
from zoo.converters.walk import files_named
from zoo.errors import ZooError

LIST_NAME = r"GT[-_](train|val|test)\.txt"
# Flags about the view and a comment follow the times. Spaces would hide a missing time.
_NEXT = " *(?P=separator) *"
_LINE = (
    r"(?P<episode>[^\t,;|]+?) *(?P<separator>[\t;|]|(?P<comma>,)) *(?P<label>(?:(?!(?P=separator)).)+?)"
    rf"{_NEXT}(?P<start>{TIME}){_NEXT}(?P<end>{TIME})(?:{_NEXT}.*)?"
)


def read(annotations: Path, fold: int) -> Annotations:
    paths = files_named(annotations, LIST_NAME) if annotations.is_dir() else [annotations]
    if not paths:
        raise ZooError(f"{annotations} has no list like GT-train.txt. Give the folder of TVSeries' lists.")
    lines = [
        (where, match, split_of_file(path))
        for path in paths
        for where, match in read_list(path, _LINE, "24_ep1\tOpen door\t61.2\t63.0")
    ]
    official = {folded(name): name for name in read_label_map(annotations)}
    labels = usual_spellings((match["label"] for _, match, _ in lines), "labels")
    entries = []
    for where, match, split in lines:
        episode, typed, start, end = match.group("episode", "label", "start", "end")
        if official and folded(typed) not in official:
            raise ZooError(f"{where} has the class {typed!r}, which classes.txt lacks. Add it there.")
        span = Span(official.get(folded(typed), labels[typed]), parse_time(start), parse_time(end), where)
        entries.append(Entry(where, (episode,), "", split, spans=(span,)))
    return Annotations(entries, list(official.values()), official=True, timed=True)
