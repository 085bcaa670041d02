"""A table of person boxes, and finding each video's boxes in it."""

import bisect
import posixpath
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from zoo import storage
from zoo.converters.box_rows import Corners, box_rows, clock_of
from zoo.converters.columns import BOXES
from zoo.converters.finder import bare_name
from zoo.converters.spelling import folded
from zoo.converters.tables import read_table
from zoo.errors import ZooError, some

_LARGEST_SHARE = 1.5  # detectors let a box overhang the frame a little
_ROUNDING = 1e-3  # seconds; a frame's time is seldom written in full


@dataclass(frozen=True)
class Boxes:
    """One video's boxes, each holding from its start until the next."""

    where: str  # for messages: "a.mp4 in boxes.csv"
    starts: tuple[float, ...]
    corners: tuple[Corners, ...]
    by_frame: bool  # the starts are frame numbers, from 0, and not seconds
    shares: bool  # the corners are shares of the frame, and not pixels

    def at(self, seconds: float, frame_number: int, height: int, width: int) -> Corners:
        """Top, left, height and width in pixels, cut to an upright frame of the video's own size."""
        now = frame_number if self.by_frame else seconds + _ROUNDING
        left, top, right, bottom = self.corners[max(bisect.bisect_right(self.starts, now) - 1, 0)]
        if self.shares:
            left, top, right, bottom = left * width, top * height, right * width, bottom * height
        left, top = max(left, 0.0), max(top, 0.0)
        right, bottom = min(right, float(width)), min(bottom, float(height))
        if right <= left or bottom <= top:
            raise ZooError(
                f"The box of {self.where} at {seconds:g} s lies outside the frame, which is {width} wide and "
                f"{height} high. Give it in pixels of the upright video, or in shares from 0 to 1."
            )
        return top, left, bottom - top, right - left


class BoxTable:
    """The boxes of each listed video. `digest` is a hash of them."""

    def __init__(
        self, path: Path, videos: dict[str, list[tuple[float, Corners]]], by_frame: bool, shares: bool
    ) -> None:
        self.path, self._videos, self._by_frame, self._shares = path, videos, by_frame, shares
        self.digest = storage.fingerprint(by_frame, shares, sorted((n, sorted(b)) for n, b in videos.items()))
        self._by_stem = defaultdict(list)
        for name in videos:
            self._by_stem[_parts(name)[-1]].append(name)
        self._owners: dict[str, str] = {}

    def of(self, video_path: storage.PathLike) -> Boxes:
        """A listed name may lack its first folders or extension, or have another case or kind of slash."""
        path = Path(video_path)
        video = path.absolute().as_posix() if path.exists() else path.as_posix()
        names = self._listed_as(_normal(video))
        for name in names:
            owner = self._owners.setdefault(name, video)
            if not f"/{max(owner, video, key=len)}".endswith(f"/{min(owner, video, key=len)}"):
                raise ZooError(
                    f"{name!r} in {self.path} could be {owner} or {video}. List each one's whole path."
                )
        moments: dict[float, Corners] = {}
        for start, box in sorted(entry for name in names for entry in self._videos[name]):
            left, top, right, bottom = zip(box, moments.get(start, box), strict=True)
            moments[start] = min(left), min(top), max(right), max(bottom)
        where = f"{path.name} in {self.path}"
        return Boxes(where, tuple(moments), tuple(moments.values()), self._by_frame, self._shares)

    def _listed_as(self, video: str) -> list[str]:
        """The names that fit the video best, which differ at most in their extension."""
        parts = _parts(video)
        fits = {name: fit for name in self._by_stem.get(parts[-1], ()) if (fit := _fit(name, parts))}
        if not fits:
            raise ZooError(
                f"{self.path} has no box for {posixpath.basename(video)}. It lists {some(self._videos, 3)}. "
                "Add a row for the video."
            )
        best = max(fits.values())
        names = [name for name in fits if fits[name] == best]
        extensions = ("", posixpath.splitext(video)[1])
        names = [name for name in names if name.removeprefix(bare_name(name)) in extensions] or names
        if len(set(map(bare_name, names))) > 1 or sum(name != bare_name(name) for name in names) > 1:
            raise ZooError(f"{video} could be any of {some(names)} in {self.path}. List its path only once.")
        return names


def read_boxes(path: storage.PathLike) -> BoxTable:
    """Read a CSV, TSV or xlsx table. If no value is much over 1, the boxes are shares of the frame."""
    table = read_table(storage.local_path(path), BOXES)
    rows = list(box_rows(table))
    if not rows:
        raise ZooError(f"{table.path} has no row with a box. Add one: a.mp4,40,10,120,300")
    shares = all(abs(side) <= _LARGEST_SHARE for *_, box in rows for side in box)
    videos = defaultdict(list)
    for row, start, box in rows:
        if not shares and max(map(abs, box)) <= _LARGEST_SHARE:
            raise ZooError(
                f"{row.where} gives shares of the frame, but other rows give pixels. Use one or the other."
            )
        videos[_normal(row["video"])].append((start, box))
    return BoxTable(table.path, dict(videos), clock_of(table) == "frame", shares)


def _normal(name: str) -> str:
    return folded(posixpath.normpath(name.replace("\\", "/")))


def _parts(name: str) -> list[str]:
    return bare_name(name).split("/")


def _fit(listed: str, video: list[str]) -> int:
    """How many last parts of a listed path are the video's, or 0 if it names another video."""
    parts = [part for part in _parts(listed) if part != ".."]
    pairs = list(zip(reversed(parts), reversed(video), strict=False))
    shared = next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))
    # On another machine the first folders differ, but the video's own folder should not.
    elsewhere = listed.startswith("/") or listed[1:3] == ":/"
    return shared if shared == len(pairs) or (elsewhere and shared > 1) else 0
