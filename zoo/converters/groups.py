"""Groups that a clip's file name gives away."""

import re

_UCF101_NAME = re.compile(r"(?:^|/)v_([a-z]+_g\d\d)_c\d\d(?:\.\w+)?$", re.IGNORECASE)


def group_in_name(name: str) -> str | None:
    """The video that a clip was cut from: `Lunges_g01` for UCF101's `v_Lunges_g01_c03.avi`."""
    match = _UCF101_NAME.search(name)
    return match[1] if match else None
