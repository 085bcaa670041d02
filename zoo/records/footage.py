"""The folder of recorded clips and its table. Both only ever grow."""

import csv
import threading
import uuid
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from zoo import storage
from zoo.errors import ZooError

TABLE = "views.csv"
_HEADER = b"video,recording,view"
_LATEST = 60  # seconds after which no further view of a period will come


class Footage:
    """Clips wait as drafts until their period has `fewest` views. Hold the table's lock while using it.

    Attributes:
        recordings, clips: how many periods, and how many files, this run has kept.
    """

    def __init__(self, folder: Path, fewest: int) -> None:
        self.folder, self.table, self.fewest = folder, folder / TABLE, fewest
        self.recordings = self.clips = 0
        self._run = uuid.uuid4().hex[:6]  # a clock that was set back must not repeat a name
        self._views: dict[float, dict[str, Path | None]] = defaultdict(dict)
        self._lock = threading.Lock()
        self._check_table()
        self.discard_drafts()

    def add(self, began: float, view: str, draft: Path) -> None:
        """Take the clip of a period that `began` at this Unix time. Any thread may call it."""
        with self._lock:
            views = self._views[began]
            views[view] = draft
            self.recordings += len(views) == self.fewest
            if len(views) >= self.fewest:
                self._keep(began, {name: path for name, path in views.items() if path})
                self._views[began] = dict.fromkeys(views)
            for old in [each for each in self._views if each < began - _LATEST]:
                for path in filter(None, self._views.pop(old).values()):
                    storage.remove(path)

    def discard_drafts(self) -> None:
        for draft in self.folder.glob(f"{storage.DRAFT}*"):
            storage.remove(draft)

    def _keep(self, began: float, drafts: dict[str, Path]) -> None:
        moment = datetime.fromtimestamp(began, UTC)
        recording = f"{moment:%Y%m%dT%H%M%S}.{moment.microsecond // 1000:03}Z-{self._run}"
        rows = [(f"{view}/{recording}.mp4", recording, view) for view in drafts]
        for video, _, view in rows:
            (self.folder / view).mkdir(exist_ok=True)
            drafts[view].rename(self.folder / video)
        if not self.table.exists():
            with storage.whole(self.table) as draft:
                draft.write_bytes(_HEADER + b"\n")
        with self.table.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
        self.clips += len(rows)

    def _check_table(self) -> None:
        if not self.table.exists():
            return
        with self.table.open("r+b") as file:
            if file.readline().decode("utf-8-sig", "replace").strip() != _HEADER.decode():
                raise ZooError(
                    f"Cannot add to {self.table}: its columns are not {_HEADER.decode()}. "
                    "Rename that table, or record to another folder."
                )
            file.seek(-1, 2)
            if file.read() != b"\n":  # an editor may have left the last line open
                file.write(b"\n")
