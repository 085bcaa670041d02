"""What every converter returns."""

from dataclasses import dataclass, field
from pathlib import Path

CROSS_SUBJECT, CROSS_VIEW, CROSS_SETUP = "cross-subject", "cross-view", "cross-setup"


@dataclass(frozen=True)
class Span:
    """An action from `start` to `end`, in seconds. With no label, the time counts for no class."""

    label: str | None
    start: float
    end: float
    where: str = field(default="", compare=False)  # for messages: "labels.csv row 7"


@dataclass(frozen=True)
class Packed:
    """Where a video lies in a TFRecord file, as a list of pictures, and how many of them show a second."""

    offset: int
    key: str
    rate: float


@dataclass(frozen=True)
class Clip:
    """A video file or a folder of frames, with its label or its spans."""

    path: Path
    name: str  # the POSIX path relative to the source
    label: str  # empty where the labels are timed
    split: str | None = None  # "train", "validation" or "test"
    group: str | None = None  # the clips of one group belong in one split
    spans: tuple[Span, ...] = ()
    features: tuple[tuple[str, Path], ...] = ()  # each stream's .npy file, in place of a video
    recording: str | None = None  # clips that several cameras took together, from a common start
    view: str | None = None  # which of those cameras
    unseen_view: bool = False  # it is tested for its camera, apart from its group and recording
    packed: Packed | None = None  # the path is a file of many videos


@dataclass(frozen=True)
class Listing:
    """A dataset's clips, sorted by name."""

    format: str
    clips: tuple[Clip, ...]
    classes: tuple[str, ...]  # some may have no clip
    absent: tuple[str, ...]  # listed, but not found
    timed: bool = False  # the labels are spans, and the first class is the background
    official: bool = False  # the labels are published ones, whose faults are not the user's to mend
    protocol: str | None = None  # how data with views is split

    @property
    def labelled(self) -> bool:
        return any(self.classes)
