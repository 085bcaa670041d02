"""The headings that people give to a table's columns."""

import re
from collections.abc import Sequence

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
        "starttime timestart tstart starts startsec startseconds startms startframe begin begintime onset",
        "from",
    ),
    "end": (
        "endtime timeend tend ends endsec endseconds endms endframe stop stoptime stopframe finish",
        "to offset",
    ),
    "youtube_id": ("youtubeid", ""),
}
_HEADINGS = {
    heading: (rank, column)
    for column, synonyms in _SYNONYMS.items()
    for rank, headings in enumerate((column, *synonyms))
    for heading in headings.split()
}


def match_columns(cells: Sequence[str]) -> dict[str, list[int]]:
    """For each known column, where its best headings are. More than one place is an ambiguity."""
    found = []
    for place, cell in enumerate(cells):
        heading = re.sub(r"[(\[][^(\[]*[)\]]|[\W_]", "", cell.lower())  # "Start (s)" is "start"
        if heading in _HEADINGS:
            found.append((*_HEADINGS[heading], place))
    best: dict[str, int] = {}
    places: dict[str, list[int]] = {}
    for rank, column, place in sorted(found):
        if best.setdefault(column, rank) == rank:
            places.setdefault(column, []).append(place)
    return places
