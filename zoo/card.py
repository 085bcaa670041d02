"""The model card: everything but the network that is needed to use a model."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import ZooError, some

FORMAT_VERSION = 1
SHORT_SIDE = 256


@dataclass(frozen=True)
class InputSpec:
    """How a video becomes one uint8 RGB input of shape (frames, height, width, 3).

    Attributes:
        frames: how many frames a clip has.
        size: their (height, width).
        interval: seconds between frames. None takes one frame from each of `frames` equal segments
            of the whole video.
        crop: the share of the largest centred box of that shape that is kept. None squeezes the
            whole frame to `size`.
        short_side: larger frames are first shrunk to this short side, as they are in records.
        flow: the kind of optical flow that takes the place of RGB, in two channels.
    """

    frames: int
    size: tuple[int, int]
    interval: float | None = None
    crop: float | None = 1.0
    short_side: int = SHORT_SIDE
    flow: str | None = None

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return (self.frames, *self.size, 2 if self.flow else 3)

    def require_rgb(self) -> None:
        if self.flow:
            raise ZooError(
                "This model takes optical flow, which the zoo does not compute. Call it on your own."
            )


@dataclass(frozen=True)
class ModelCard:
    """What a model takes and gives.

    `options` are the builder's arguments, and `pretrained` says whether it began from pretrained
    weights. Both are needed to build it again.
    """

    architecture: str
    classes: tuple[str, ...]
    inputs: dict[str, InputSpec]
    options: dict[str, Any] = field(default_factory=dict)
    pretrained: bool = False
    task: str = "clip"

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
    def from_json(cls, data: dict[str, Any]) -> "ModelCard":
        inputs = {
            name: InputSpec(**{**spec, "size": tuple(spec["size"])}) for name, spec in data["inputs"].items()
        }
        fields = {**data, "classes": tuple(data["classes"]), "inputs": inputs}
        del fields["format_version"]
        return cls(**fields)

    @classmethod
    def read(cls, path: Path) -> "ModelCard":
        data = storage.read_versioned_json(path, FORMAT_VERSION)
        try:
            return cls.from_json(data)
        except (KeyError, TypeError) as error:
            raise ZooError(f"{path} is not a whole model card ({error!r}). Save the model again.") from error
