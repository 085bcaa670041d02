"""NTU RGB+D 60 and 120, whose names give the setup, camera, person, repetition and action."""

import re

from zoo.converters.entries import Annotations, Entry
from zoo.converters.listing import Clip
from zoo.converters.ntu_classes import CLASSES
from zoo.errors import ZooError

EXAMPLE = "S001C002P003R002A013_rgb.avi"
NAME = re.compile(
    r"(?:^|/)(?P<setup>S\d{3})(?P<camera>C\d{3})(?P<take>(?P<person>P\d{3})R\d{3}A(?P<action>\d{3}))"
    r"(?P<kind>_[a-z]+)?(?:\.\w+)?$",
    re.IGNORECASE,
)
# NTU 60 has the people up to 40, and trains on the same ones of them as NTU 120 does.
_TRAINING_PEOPLE = {
    *(1, 2, 4, 5, 8, 9, *range(13, 20), 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, *range(52, 60)),
    *(70, 74, 78, *range(80, 87), 89, *range(91, 96), 97, 98, 100, 103),
}


def read(matches: list[re.Match[str]]) -> Annotations:
    # The infrared and depth downloads may lie in the same folder.
    matches = [match for match in matches if (match["kind"] or "").lower() == "_rgb"] or matches
    entries = []
    for match in matches:
        if not 1 <= (action := int(match["action"])) <= len(CLASSES):
            raise ZooError(f"{match.string} names no action of NTU's, A001 to A120. Rename or remove it.")
        entries.append(
            Entry(
                match.string,
                (match.string,),
                CLASSES[action - 1],
                group=match["person"].upper(),
                recording=(match["setup"] + match["take"]).upper(),
                view=match["camera"].upper(),
            )
        )
    is_120 = any(int(match["action"]) > 60 for match in matches)
    return Annotations(entries, CLASSES if is_120 else CLASSES[:60], official=True)


def setup_of(clip: Clip) -> str:
    return str(clip.recording)[:4]


def is_tested(group: str) -> bool:
    """Whether the official protocols test on a person, such as `P003`, or a setup, such as `S001`."""
    number = int(group[1:])
    return number % 2 == 1 if group.startswith("S") else number not in _TRAINING_PEOPLE
