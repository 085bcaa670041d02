"""The headings that people give to a table's columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
_VIEW_SYNONYMS = {
    "recording": (
        "recordings recordingid recordingname recordingno recordingnumber rec recid",
        "take takeid takeno takenumber session sessionid scene sceneid event eventid trial trialid capture",
    ),
    "view": (
        "views viewid viewname viewno viewnumber",
        "camera cameraid cameraname camerano cameranumber cam camid camno viewpoint angle",
    ),
}
_BOX_SYNONYMS = {
    "video": _SYNONYMS["video"],
    "time": ("times timestamp second seconds sec secs", f"t start {_SYNONYMS['start'][0]}"),
    "frame": ("frames framenumber framenum frameno frameindex frameidx frameid", "startframe firstframe"),
    "left": ("x x1 xmin minx xtl bboxx boxx bbleft bboxleft", ""),
    "top": ("y y1 ymin miny ytl bboxy boxy bbtop bboxtop", ""),
    "right": ("x2 xmax maxx xbr", ""),
    "bottom": ("y2 ymax maxy ybr", ""),
    "width": ("w bboxw boxw bbwidth bboxwidth boxwidth", ""),
    "height": ("h bboxh boxh bbheight bboxheight boxheight", ""),
}
TIMES = ("start", "end")
_TIME_HEADINGS = " ".join([*TIMES, "time", *_SYNONYMS["start"], *_SYNONYMS["end"], "timestamp t"]).split()
_WITH_UNIT = re.compile(f"({'|'.join(_TIME_HEADINGS)})(?:in)?(?:{UNIT_WORD})(?:number|num|no|index|idx|id)?")


@dataclass(frozen=True)
class Columns:
    """The headings of one kind of table."""

    headings: dict[str, tuple[int, str]]  # each one's rank and column
    header: str  # for messages: what the header must name
    example: str

    @classmethod
    def of(cls, synonyms: Mapping[str, tuple[str, str]], header: str, example: str) -> "Columns":
        headings = {
            heading: (rank, column)
            for column, others in synonyms.items()
            for rank, names in enumerate((column, *others))
            for heading in names.split()
        }
        return cls(headings, header, example)

    def match(self, cells: Sequence[str]) -> dict[str, list[int]]:
        """For each known column, where its best headings are. More than one place is an ambiguity."""
        found = []
        for place, cell in enumerate(cells):
            if known := self._known(cell):
                rank, column = known
                in_frames = column in TIMES and "frame" in cell.lower()  # any other unit is preferred
                found.append(((in_frames, rank), column, place))
        best: dict[str, tuple[bool, int]] = {}
        places: dict[str, list[int]] = {}
        for order, column, place in sorted(found):
            if best.setdefault(column, order) == order:
                places.setdefault(column, []).append(place)
        return places

    def _known(self, cell: str) -> tuple[int, str] | None:
        heading = re.sub(r"[(\[][^(\[]*[)\]]|[\W_]", "", cell.lower())  # "Start (s)" is "start"
        timed = _WITH_UNIT.fullmatch(heading)
        bare = self.headings.get(timed[1]) if timed else None
        if bare and bare[1] in TIMES:
            return bare
        return self.headings.get(heading) or (bare if bare and bare[1] == "time" else None)


LABELS = Columns.of(_SYNONYMS, "a column of videos and a column of labels", "video,label")
VIEWS = Columns.of(
    _SYNONYMS | _VIEW_SYNONYMS, "columns of videos, recordings and views", "video,label,recording,view"
)
SURE_VIEWS = Columns.of(
    _SYNONYMS | {"recording": (_VIEW_SYNONYMS["recording"][0], "")}, VIEWS.header, VIEWS.example
)
BOXES = Columns.of(_BOX_SYNONYMS, "a column of videos and the sides of a box", "video,x,y,width,height")
