"""Recording synchronised, unlabelled clips from live cameras."""

import contextlib
import math
import numbers
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import av

from zoo import storage
from zoo.card import BOXES, MAX_RATE
from zoo.converters import Listing
from zoo.errors import ZooError, some, unknown
from zoo.progress import bar, log
from zoo.records.cameras import Sources, is_live, name_views
from zoo.records.conversion import Conversion
from zoo.records.cutting import Cutter
from zoo.records.footage import TABLE, Footage
from zoo.records.runs import StoreOptions
from zoo.records.sources import SOURCE_OPTIONS, person_options
from zoo.video.address import Address
from zoo.video.live import Camera, Frame, News
from zoo.video.person import region_of

__all__ = ["is_live", "record_beside", "record_views"]

CLIP_SECONDS = 3.0
# More than records keep, so that the footage can be converted again, or cropped.
FOOTAGE_SIDE = 480
_BYTES_A_FRAME = 12_000  # a guess for that side
_RESERVE = 200e6  # bytes of the disk that recording leaves free
_TIMEOUT = 5.0
_CONNECTING = 30.0  # cameras that save bandwidth leave many seconds between key frames
_SETTLING = 0.5  # a connection's first frames come in a burst, which says nothing of their times
_GRACE = 3.0  # how long after the end the last frames may come
_POLL = 0.1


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
    needed = _RESERVE + frames * _BYTES_A_FRAME * (short_side / FOOTAGE_SIDE) ** 2
    storage.require_space(folder, needed, "Make room, or lower --duration.")
    with storage.exclusive(folder / TABLE), storage.writing(folder):
        footage = Footage(folder, fewest=min(len(views), 2))
        try:
            _Recording(views, footage, clip_seconds, periods, short_side, max_rate).run(stop)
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


class _Recording:
    """A thread for each camera decodes and writes its clips. The caller's thread only keeps time."""

    def __init__(
        self,
        views: dict[str, Address],
        footage: Footage,
        clip_seconds: float,
        periods: int,
        short_side: int,
        max_rate: float,
    ) -> None:
        self._cameras = {view: Camera(each, short_side, max_rate, _TIMEOUT) for view, each in views.items()}
        self._footage, self._clip_seconds, self._periods = footage, clip_seconds, periods
        self._duration = periods * clip_seconds
        self._online: dict[str, bool] = {}
        self._ending = threading.Event()
        self._origin: float | None = None  # when the first period begins, on the monotonic clock
        self._to_unix = time.time() - time.monotonic()

    def run(self, stop: threading.Event | None) -> None:
        for view, camera in self._cameras.items():
            log.info(f"Recording {camera.address.name} as the view {view}.")
        with ThreadPoolExecutor(len(self._cameras), "zoo-recorder") as pool:
            try:
                jobs = [pool.submit(self._record, view) for view in self._cameras]
                self._keep_time(jobs, stop or threading.Event())
            finally:
                self._ending.set()
        for job in jobs:
            job.result()

    def _keep_time(self, jobs: list[Future[None]], stop: threading.Event) -> None:
        def goes_on() -> bool:
            done, running = wait(jobs, _POLL, FIRST_EXCEPTION)
            return bool(running) and not stop.is_set() and not any(job.exception() for job in done)

        deadline = time.monotonic() + _CONNECTING
        while not self._ready(impatient=time.monotonic() > deadline):
            if not goes_on():
                return
        self._origin = origin = time.monotonic() + 2 * _SETTLING
        remedy = "The clips so far are kept. Make room, and run again to add to them."
        with bar(None, "Recording", total=math.ceil(self._duration), unit="s") as progress:
            while goes_on() and (elapsed := time.monotonic() - origin) < self._duration + _GRACE:
                storage.require_space(self._footage.folder, _RESERVE, remedy)
                progress.update(max(int(min(elapsed, self._duration)) - progress.n, 0))

    def _ready(self, impatient: bool) -> bool:
        """Whether enough cameras give pictures, and the rest have failed or had their time."""
        silent = [each.address.name for view, each in self._cameras.items() if not self._online.get(view)]
        enough = len(self._cameras) - len(silent) >= self._footage.fewest
        if impatient and not enough:
            raise ZooError(
                f"Cannot record: no picture came from {some(silent)} in {_CONNECTING:g} s. "
                "Check each address and login, and that the camera is on."
            )
        return enough and (impatient or len(self._online) == len(self._cameras))

    def _record(self, view: str) -> None:
        def keep(period: int, draft: Path) -> None:
            assert self._origin is not None
            self._footage.add(self._to_unix + self._origin + period * self._clip_seconds, view, draft)

        camera, settled, warned = self._cameras[view], math.inf, False
        cutter = Cutter(self._footage.folder, self._clip_seconds, self._periods, keep)
        try:
            with contextlib.closing(camera.read(self._ending)) as items:
                for item in filter(None, items):
                    if isinstance(item, News) or item.after_gap:
                        cutter.interrupt()
                    shown = time.monotonic() - camera.lag(item.seconds)
                    if isinstance(item, Frame):
                        if self._origin is not None and shown >= settled:
                            cutter.add(shown - self._origin, item.picture())
                            if shown - self._origin >= self._duration:
                                return
                    elif item.type != "overloaded":
                        self._online[view], settled = item.type == "online", shown + _SETTLING
                    elif self._origin is not None and not warned:
                        log.warning(f"Losing frames of {camera.address.name}. Use a smaller stream of it.")
                        warned = True
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror) from error
        finally:
            cutter.interrupt()
