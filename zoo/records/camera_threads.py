"""Several cameras, each recorded by a thread, on one clock."""

import contextlib
import math
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from pathlib import Path

import av

from zoo import storage
from zoo.errors import ZooError, some
from zoo.progress import bar, log
from zoo.records.cutting import Cutter
from zoo.records.footage import Footage
from zoo.video.address import Address
from zoo.video.live import Camera, Frame, News

RESERVE = 200e6  # bytes of the disk that recording leaves free
_TIMEOUT = 5.0
_CONNECTING = 30.0  # cameras that save bandwidth leave many seconds between key frames
_SETTLING = 0.5  # a connection's first frames come in a burst, which says nothing of their times
_GRACE = 3.0  # how long after the end the last frames may come
_POLL = 0.1


class CameraThreads:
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
                storage.require_space(self._footage.folder, RESERVE, remedy)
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
