"""The headings that people give to a table's columns."""

import re
from collections.abc import Sequence

from zoo.converters.times import UNIT_WORD

# Each column's other headings: first the plain ones, then those that count only when nothing better is there.
_SYNONYMS = {
    "video": (
        "videos videofile videopath videoname videofilename file filename filepath path "
        "clip clipname clippath clipfile framedir",
        "videoid clipid name",
    ),
    "label": (
        "labels labelname class classes classname action actionname actionlabel actionclass activity "
        "category behaviour behavior",
        "labelid classid actionid target tag",
    ),
    "split": ("splits subset partition", "set"),
    "group": ("groups groupid", "subject subjectid actor actorid person personid participant participantid"),
    "start": (
        "starttime timestart tstart starts starttimestamp begin begintime onset",
        "from framestart firstframe",
    ),
    "end": (
        "endtime timeend tend ends endtimestamp stop stoptime stoptimestamp finish",
        "to offset frameend lastframe",
    ),
    "youtube_id": ("youtubeid", ""),
}
_HEADINGS = {
    heading: (rank, column)
    for column, synonyms in _SYNONYMS.items()
    for rank, headings in enumerate((column, *synonyms))
    for heading in headings.split()
}
TIMES = ("start", "end")
_TIME_HEADINGS = "|".join(heading for heading, (_, column) in _HEADINGS.items() if column in TIMES)
_TIME_WITH_UNIT = re.compile(f"({_TIME_HEADINGS})(?:in)?(?:{UNIT_WORD})(?:number|num|no|index|idx|id)?")


def match_columns(cells: Sequence[str]) -> dict[str, list[int]]:
    """For each known column, where its best headings are. More than one place is an ambiguity."""
    found = []
    for place, cell in enumerate(cells):
        heading = re.sub(r"[(\[][^(\[]*[)\]]|[\W_]", "", cell.lower())  # "Start (s)" is "start"
        if timed := _TIME_WITH_UNIT.fullmatch(heading):
            heading = timed[1]
        if heading in _HEADINGS:
            rank, column = _HEADINGS[heading]
            in_frames = column in TIMES and "frame" in cell.lower()  # any other unit is preferred
            found.append(((in_frames, rank), column, place))
    best: dict[str, tuple[bool, int]] = {}
    places: dict[str, list[int]] = {}
    for order, column, place in sorted(found):
        if best.setdefault(column, order) == order:
            places.setdefault(column, []).append(place)
    return places
