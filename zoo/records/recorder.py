"""Recording synchronised, unlabelled clips from live cameras."""

import math
import numbers
import threading
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.card import BOXES, MAX_RATE
from zoo.converters import Listing
from zoo.errors import ZooError, unknown
from zoo.progress import log
from zoo.records.camera_threads import RESERVE, CameraThreads
from zoo.records.cameras import Sources, is_live, name_views
from zoo.records.conversion import Conversion
from zoo.records.footage import TABLE, Footage
from zoo.records.runs import StoreOptions
from zoo.records.sources import SOURCE_OPTIONS, person_options
from zoo.video.person import region_of

__all__ = ["is_live", "record_beside", "record_views"]

CLIP_SECONDS = 3.0
# More than records keep, so that the footage can be converted again, or cropped.
FOOTAGE_SIDE = 480
_BYTES_A_FRAME = 12_000  # a guess for that side


def record_beside(
    sources: Sources,
    out: storage.PathLike,
    duration: float | None = None,
    clip_seconds: float = CLIP_SECONDS,
    **options: Any,
) -> Path:
    """Check that records can go to `out` with these options, record into OUT-footage, and give the table."""
    if not isinstance(storage.locate(out), Path):
        raise ZooError(f"Footage cannot be recorded to {out}. Record to a folder, then convert its footage.")
    out, store = storage.local_path(out), _store_options(options)
    Conversion(Listing("views", (), (), ()), out, store)  # refuses a folder that it may not replace
    folder = out.with_name(f"{out.name}-footage")
    side, rate = max(store.short_side, FOOTAGE_SIDE), max(store.max_rate, MAX_RATE)
    return record_views(sources, folder, duration, clip_seconds, short_side=side, max_rate=rate)


def record_views(
    sources: Sources,
    folder: storage.PathLike,
    duration: float | None,
    clip_seconds: float = CLIP_SECONDS,
    stop: threading.Event | None = None,
    *,
    short_side: int = FOOTAGE_SIDE,
    max_rate: float = MAX_RATE,
) -> Path:
    """Add clips to `folder`, and give the path of their table `video,recording,view`.

    `duration` counts from when the cameras have answered. A period has no view from a camera that lost
    frames in it, and with several cameras it is kept only if it has two views. Ctrl-C or `stop` ends
    the recording early, and keeps what is complete.
    """
    views, folder = name_views(sources), storage.local_path(folder)
    periods = _count_periods(duration, clip_seconds)
    frames = len(views) * periods * clip_seconds * min(max_rate, MAX_RATE)
    needed = RESERVE + frames * _BYTES_A_FRAME * (short_side / FOOTAGE_SIDE) ** 2
    storage.require_space(folder, needed, "Make room, or lower --duration.")
    with storage.exclusive(folder / TABLE), storage.writing(folder):
        footage = Footage(folder, fewest=min(len(views), 2))
        try:
            CameraThreads(views, footage, clip_seconds, periods, short_side, max_rate).run(stop)
        except KeyboardInterrupt:
            if not footage.clips:
                raise
            log.info("Stopped recording.")
        finally:
            footage.discard_drafts()
    if not footage.clips:
        raise ZooError(
            f"Nothing was recorded in {folder}: in no period of {clip_seconds:g} s did {footage.fewest} of "
            "the cameras give every frame. Record for longer, or use their smaller streams."
        )
    log.info(f"Recorded {footage.clips} clips, from {footage.recordings} of {periods} periods, in {folder}.")
    return footage.table


def _store_options(options: dict[str, Any]) -> StoreOptions:
    for name in sorted(options.keys() - SOURCE_OPTIONS):
        raise unknown("option", name, sorted(SOURCE_OPTIONS))
    for name in sorted(options.keys() - vars(StoreOptions()).keys() - {"split_seed"}):
        raise ZooError(f"{name} does not apply to cameras, whose clips have no labels. Leave it out.")
    store = {name: value for name, value in options.items() if name != "split_seed"}
    store |= person_options(store.pop("person", None))
    # Footage may be smaller than the camera's picture, so its pixels are not those that the user counted.
    left, top, width, height = region_of(str(store["person"])) or (0, 0, 1, 1)
    if store["person"] == BOXES or max(left + width, top + height) > 1 + 1e-6:
        raise ZooError(
            f"person is {options['person']!r}, but cameras take only motion, or a region whose X,Y,W,H are "
            "shares of the frame, from 0 to 1, and which lies inside it. Give one of those."
        )
    flow = str(store.pop("flow", None)).lower()
    return StoreOptions(**store, flow=None if flow == "none" else flow)


def _count_periods(duration: float | None, clip_seconds: float) -> int:
    if duration is None:
        raise ZooError("Cameras never end. Give --duration, the seconds to record.")
    if not (isinstance(clip_seconds, numbers.Real) and 0.25 <= clip_seconds < math.inf):
        raise ZooError(f"clip_seconds is {clip_seconds!r}. Give a number of seconds, 0.25 or more.")
    if not (isinstance(duration, numbers.Real) and clip_seconds <= duration < math.inf):
        raise ZooError(f"duration is {duration!r}. Give a number of seconds, at least {clip_seconds:g}.")
    return math.floor(duration / clip_seconds + 1e-9)
