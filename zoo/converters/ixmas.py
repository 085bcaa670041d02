"""IXMAS, cut into clips that are named for their actor and take, action, camera and frames."""

import re

from zoo.converters.entries import Annotations, Entry

EXAMPLE = "alba1_01_check-watch_cam0_frames_0053_0097.avi"
NAME = re.compile(
    r"(?:^|/)(?P<take>(?P<actor>[a-z]+)\d+_(?P<number>\d\d)_(?P<action>[a-z][a-z-]*))"
    r"_(?P<camera>cam\d)(?P<frames>_frames_\d+_\d+)(?:\.\w+)?$",
    re.IGNORECASE,
)


def read(matches: list[re.Match[str]]) -> Annotations:
    entries = [
        Entry(
            match.string,
            (match.string,),
            match["action"].lower(),
            group=match["actor"].lower(),
            recording=(match["take"] + match["frames"]).lower(),
            view=match["camera"].lower(),
        )
        for match in matches
    ]
    actions = sorted({(match["number"], match["action"].lower()) for match in matches})
    return Annotations(entries, list(dict.fromkeys(action for _, action in actions)), official=True)
