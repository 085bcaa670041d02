"""What every converter returns."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    """A video file or a folder of frames, with its label."""

    path: Path
    name: str  # the POSIX path relative to the source
    label: str
    split: str | None = None  # "train", "validation" or "test"
    group: str | None = None  # the clips of one group belong in one split


@dataclass(frozen=True)
class Listing:
    """A dataset's clips, sorted by name."""

    format: str
    clips: tuple[Clip, ...]
    classes: tuple[str, ...]  # some may have no clip
    absent: tuple[str, ...]  # listed, but not found
