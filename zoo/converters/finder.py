"""Finding the video that a name in a table or a list stands for."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath

from zoo.converters.spelling import folded
from zoo.converters.walk import find_videos
from zoo.errors import ZooError, some
from zoo.video.files import is_video_file


class VideoFinder:
    """An index of one folder. It never gives a video from outside that folder."""

    def __init__(self, source: Path, paths: dict[str, Path] | None = None) -> None:
        self.source = source
        self.paths = find_videos(source) if paths is None else paths

    def find(self, listed: str) -> str | None:
        """The key in `paths` for a listed name, or None if there is no such video.

        The name may lack its first folders or its extension, have another extension, letter case or kind of
        slash, or be a longer path that leads through the source.
        """
        if listed in self.paths:
            return listed
        name = posixpath.normpath(listed.replace("\\", "/"))
        if not name.startswith(("/", "../")) and name[1:3] != ":/":
            return self._match(name, listed) or self._through_source(name, listed)
        # The table may come from another machine, where the source had another place and name.
        found = self._through_source(name, listed) or next(filter(self.paths.get, _endings(name)), None)
        there = self.source / name
        on_network = PureWindowsPath(name).drive.startswith("\\\\")
        exists = not on_network and os.path.exists(there)  # noqa: PTH110 (never raises)
        if exists and not (found and there.samefile(self.paths[found])):
            if there.is_relative_to(self.source) and not name.startswith("../"):
                return None
            raise ZooError(
                f"{listed} is outside {self.source}. Give a folder that holds all the videos as the source, "
                "and the table as --annotations."
            )
        return found

    def _through_source(self, name: str, listed: str) -> str | None:
        for ending in _endings(name):
            first, _, rest = ending.partition("/")
            if folded(first) == folded(self.source.name) and (found := self._match(rest, listed)):
                return found
        return None

    def _match(self, name: str, listed: str) -> str | None:
        if name in self.paths:
            return name
        candidates = self._by_ending.get(folded(name)) or self._by_ending.get(folded(bare_name(name)), [])
        preferences: list[Callable[[str], bool]] = [
            lambda found: found.count("/") == name.count("/"),
            lambda found: f"/{bare_name(found)}".endswith(f"/{bare_name(name)}"),  # the same letter case
        ]
        for preferred in preferences:
            if len(candidates) > 1:
                candidates = list(filter(preferred, candidates)) or candidates
        if len(candidates) > 1:
            raise ZooError(
                f"{listed!r} could be any of {some(candidates)} in {self.source}. "
                "List its whole path with the extension, or remove the copies."
            )
        return candidates[0] if candidates else None

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.paths:
            for form in {name, bare_name(name)}:
                for ending in _endings(folded(form)):
                    index[ending].append(name)
        return index


def bare_name(name: str) -> str:
    """A name without its extension. Other dots, as in `take.2`, are part of the name."""
    has_extension = "." in name and (is_video_file(Path(name)) or name.lower().endswith(".npy"))
    return name.rpartition(".")[0] if has_extension else name


def _endings(name: str) -> Iterator[str]:
    """`a/b/c`, `b/c`, `c`."""
    while name:
        yield name
        name = name.partition("/")[2]
