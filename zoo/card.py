"""The model card: everything but the network that is needed to use a model."""

import dataclasses
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo import storage
from zoo.errors import ZooError, some

FORMAT_VERSION = 1
SHORT_SIDE = 256
MAX_RATE = 30.0
# Timed models cut video into chunks of six frames at 24 a second, and their first class is no action.
CHUNK_SECONDS = 0.25
BACKGROUND = "background"
STATE = "state"
# The person crops that are not a fixed region.
MOTION, BOXES = "motion", "boxes"
# Above a half, so that a model of two classes can be unsure too.
UNSURE_BELOW = 0.6


def softmax(logits: np.ndarray) -> np.ndarray:
    logits = np.asarray(logits, float)
    return np.exp(logits - np.logaddexp.reduce(logits, -1, keepdims=True))


@dataclass(frozen=True)
class InputSpec:
    """How a video becomes one uint8 input of shape (frames, height, width, channels).

    Attributes:
        frames: how many frames a clip has. A timed model takes any number, one for each chunk.
        size: their (height, width).
        interval: seconds between frames. None takes one frame from each of `frames` equal segments
            of the whole video.
        crop: the share of the largest centred box of that shape that is kept. None squeezes the
            whole frame to `size`.
        short_side: larger frames are first shrunk to this short side, as they are in records.
        max_rate: faster video is first thinned to this many frames a second, as it is in records.
        flow: the kind of optical flow that takes the place of RGB.
        stack: how many successive flow fields, of two channels each, are centred on each moment.
        person: frames are first cropped to the person: by `motion`, by a table of `boxes`, or to `X,Y,W,H`.
    """

    frames: int
    size: tuple[int, int]
    interval: float | None = None
    crop: float | None = 1.0
    short_side: int = SHORT_SIDE
    max_rate: float = MAX_RATE
    flow: str | None = None
    stack: int = 1
    person: str | None = None

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return (self.frames, *self.size, 2 * self.stack if self.flow else 3)


@dataclass(frozen=True)
class EventRule:
    """When a class's probabilities, step by step, make an event.

    Attributes:
        start: it starts once the probability has been this or more for `confirm` steps in a row.
        end: it ends once the probability has been below this for `release` steps in a row.
    """

    start: float = 0.5
    end: float = 0.3
    confirm: int = 2
    release: int = 2


@dataclass(frozen=True)
class ModelCard:
    """What a model takes and gives.

    Attributes:
        inputs: how each input is made from a video. A model of ready-made features has none.
        options, pretrained: the builder's arguments, and whether it began from pretrained weights.
            Both are needed to build it again.
        task: `clip` gives logits for a whole clip, and `timed` for each chunk.
        features: the sizes of a timed model's `rgb_features` and `flow_features` for one chunk.
        state: how many numbers a timed model carries from chunk to chunk.
        extras: its outputs beside the logits, such as `attention`, which has a weight for each frame.
        window: the seconds that a clip model sees at once in a stream: its training clips' median.
        temperature: what the logits are divided by, so that scores are chances of being right.
        unsure_below: an answer whose best score is below this is marked as unsure.
    """

    architecture: str
    classes: tuple[str, ...]
    inputs: dict[str, InputSpec]
    options: dict[str, Any] = field(default_factory=dict)
    pretrained: bool = False
    task: str = "clip"
    features: dict[str, int] = field(default_factory=dict)
    state: int = 0
    extras: tuple[str, ...] = ()
    window: float = 3.0
    events: EventRule = field(default=EventRule())
    temperature: float = 1.0
    unsure_below: float = UNSURE_BELOW

    def __post_init__(self) -> None:
        if not (0 < self.temperature < math.inf and 0 <= self.unsure_below <= 1):
            raise ZooError(
                f"The card has temperature {self.temperature} and unsure_below {self.unsure_below}. "
                "Make the first a positive number, and the second from 0 to 1."
            )

    @property
    def spec(self) -> InputSpec:
        """The first input. All inputs share their moments and their crop."""
        if not self.inputs:
            raise ZooError(
                "This model was trained on ready-made features, so it cannot read video. "
                "Evaluate it on features, or train one on videos."
            )
        return next(iter(self.inputs.values()))

    @property
    def flow(self) -> str | None:
        return next((spec.flow for spec in self.inputs.values() if spec.flow), None)

    @property
    def person(self) -> str | None:
        return self.spec.person if self.inputs else None

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Calibrated scores, in the order of the logits, whose last axis is the classes."""
        return softmax(np.asarray(logits, float) / self.temperature)

    def label_numbers(self, labels: Sequence[str]) -> list[int]:
        """Match labels to this model's classes by name."""
        numbers = {name: number for number, name in enumerate(self.classes)}
        if strangers := sorted(set(labels) - numbers.keys()):
            raise ZooError(
                f"The data has classes that the model lacks: {some(strangers)}. The model has "
                f"{some(self.classes)}. Rename them, or build the model with classes=records.classes."
            )
        return [numbers[label] for label in labels]

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}

    @classmethod
    def parse(cls, text: str | bytes, holder: object) -> "ModelCard":
        """The card inside a `holder`, such as a LiteRT file or a server's model."""
        data = json.loads(text)
        storage.require_readable_format(data, FORMAT_VERSION, holder)
        return cls.from_json(data)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ModelCard":
        inputs = {
            name: InputSpec(**{**spec, "size": tuple(spec["size"])}) for name, spec in data["inputs"].items()
        }
        fields = {**data, "classes": tuple(data["classes"]), "inputs": inputs}
        fields["extras"] = tuple(data.get("extras", ()))
        fields["events"] = EventRule(**data.get("events", {}))
        del fields["format_version"]
        return cls(**fields)

    @classmethod
    def read(cls, path: storage.Place) -> "ModelCard":
        data = storage.read_versioned_json(path, FORMAT_VERSION)
        try:
            return cls.from_json(data)
        except (KeyError, TypeError, ZooError) as error:
            raise ZooError(f"{path} is not a whole model card ({error!r}). Save the model again.") from error
