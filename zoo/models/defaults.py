"""What `zoo train` tries when no model is named."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from zoo.models import catalogue

TIMED = "2s-lstm"
_TUNABLE = "tsn"


class Candidate(NamedTuple):
    """A model with options.

    Attributes:
        below: it is tried only while the best so far has gone less than this share of the way from
            chance to perfect.
    """

    model: str
    options: dict[str, Any]
    below: float = float("inf")


# X-CLIP knows what things are, but little of how they move. The last is slow, since it needs flow.
CLIPS = (
    Candidate("xclip", {}),
    Candidate(_TUNABLE, {"backbone": "resnet18", "pooling": "motion", "frames": 16, "size": 128}, below=0.98),
    Candidate(_TUNABLE, {"backbone": "resnet18", "streams": "flow", "size": 128}, below=0.5),
)


def model_for(options: Iterable[str], *, other_weights: bool) -> str:
    """The one model to train for a user who names none, but gives it options or weights."""
    best = CLIPS[0].model
    return _TUNABLE if other_weights or set(options) - catalogue.default_options(best).keys() else best
