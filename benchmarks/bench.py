"""What the rows of one run share: its settings, its files and its versions."""

import functools
import hashlib
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import footage
from benchmarks.contest import Worker
from zoo import hardware, registry, storage, video

ZOO = shutil.which("zoo", path=sysconfig.get_path("scripts"))
_MOST_CLIPS = 10


@dataclass
class Bench:
    """`cache` keeps videos between runs. `home` holds what the zoo makes, which its code may change."""

    peers: str
    videos: list[Path]
    data: Path | None
    annotations: Path | None
    cache: Path
    home: Path
    batch: int
    quick: bool

    def rounds(self, number: int) -> int:
        return 1 if self.quick else number

    def target(self, bfloat16: float, avx2: float | None) -> Any:
        return bfloat16 if hardware.cpu_has_bfloat16() else avx2

    def ours(self, kind: str, **options: Any) -> Worker:
        return Worker(sys.executable, f"ours.{kind}", **options)

    def peer(self, kind: str, **options: Any) -> Worker:
        return Worker(self.peers, f"peers.{kind}", **options)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Have the zoo prepare something, in a process that is gone before the timing starts."""
        worker = self.ours("preparing:Workshop")
        try:
            return worker.call(method, *arguments).value
        finally:
            worker.close()

    def versions(self, *names: str) -> None:
        """Register each architecture with random weights, as `bench-NAME`."""
        if missing := [name for name in names if not registry.exists(f"bench-{name}")]:
            self.ask("register", missing)

    def drawn(self, number: int, *, textured: bool = False) -> Path:
        name = f"{'textured' if textured else 'figures'}-{number}"
        return footage.draw_videos(self.cache / name, number, textured=textured)

    @functools.cached_property
    def clips(self) -> list[Path]:
        """Short clips, spread evenly over those given."""
        places = self.videos or [self.drawn(_MOST_CLIPS, textured=True)]
        files = [path for place in places for path in (place, *sorted(place.rglob("*")))]
        files = [path for path in files if video.is_video_file(path)]
        if not files:
            sys.exit(f"There are no videos in {places[0]}. Give video files or folders of them.")
        return files[:: max(1, len(files) // _MOST_CLIPS)][: 2 if self.quick else _MOST_CLIPS]

    def long_file(self, height: int, seconds: int) -> Path:
        """An H.264 file in 16:9 that loops the start of the clips."""
        sources = repr([(str(path), path.stat().st_size) for path in self.clips])
        name = f"{hashlib.sha256(sources.encode()).hexdigest()[:8]}-{height}p"
        lap, path = self.cache / f"{name}.mp4", self.cache / f"{name}-{seconds}s.mp4"
        if not lap.exists():
            with storage.whole(lap) as draft:
                size = height, height * 16 // 18 * 2
                footage.write_footage(self.clips, draft, size, seconds=2 if height > 1080 else 12)
        return path if path.exists() else footage.loop(lap, path, seconds)
