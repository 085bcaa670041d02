"""Listed videos to a folder of records: reused when nothing changed, and resumed when cut off."""

import collections
import dataclasses
import functools
import itertools
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from pathlib import Path

from zoo import hardware, storage, video
from zoo.converters import Clip, Listing
from zoo.errors import ZooError
from zoo.progress import bar, log
from zoo.records import manifest, signature
from zoo.records.manifest import Records
from zoo.records.runs import StoreOptions, open_features
from zoo.records.shards import Source, write_shard
from zoo.records.survey import Survey, survey
from zoo.video.flow import FlowEstimator

SHARD_BYTES = 256 << 20
# Small jobs are cut finer too, since a shard is the unit of parallel work and of resuming.
MIN_SHARDS = 48
# About how much each kind of flow adds to the frames' bytes.
_FLOW_SHARE = {None: 0, "dis": 0.3, "tvl1": 1}


class Conversion:
    """A planned conversion. Its classes are known before `run` does the slow part."""

    def __init__(self, listing: Listing, out: Path, options: StoreOptions, seed: int = 0) -> None:
        self.listing, self.options, self.seed = listing, options, seed
        # Renaming must move the folder behind a link, not the link.
        self.out = out.resolve()
        self.fingerprint = storage.fingerprint(
            manifest.FORMAT_VERSION,
            signature.LAYOUT.descr,
            dataclasses.asdict(options),
            seed,
            listing.classes,
            [(clip.name, _labels(clip), clip.split, clip.group, _stamp(clip)) for clip in listing.clips],
            *_views(listing),
        )
        self._reusable = self._earlier()
        if not self._reusable:
            self._check_replaceable()
            if options.flow:
                FlowEstimator(options.flow)  # fails now if OpenCV lacks it

    @property
    def classes(self) -> tuple[str, ...]:
        return (self._reusable or self._survey).classes

    @property
    def timed(self) -> bool:
        return self.listing.timed

    @property
    def labelled(self) -> bool:
        return self.listing.labelled

    @property
    def features(self) -> dict[str, int]:
        first = self.listing.clips[0]
        return (
            {name: array.shape[1] for name, array in open_features(first).items()} if first.features else {}
        )

    @property
    def flow(self) -> str | None:
        return self.options.flow

    def with_flow(self, kind: str | None) -> "Conversion":
        """The same videos with other flow, for records in the cache, whose folders are named for it."""
        if self.features or self.options.flow == kind:
            return self
        options = dataclasses.replace(self.options, flow=kind)
        other = Conversion(self.listing, self.out.with_suffix(flow_suffix(kind)), options, self.seed)
        if "_survey" in vars(self):
            other._survey = self._survey
        return other

    def run(self) -> Records:
        with storage.exclusive(self.out):
            if records := self._reusable or self._earlier():
                log.info(f"Reusing the records in {self.out}: nothing has changed.")
                return records
            prefix = f".{self.out.name}.partial-"
            draft = self.out.with_name(prefix + self.fingerprint)
            for stale in self.out.parent.iterdir():
                if stale.name.startswith(prefix) and stale != draft:
                    storage.discard(stale)
            self._write(draft)
            self._check_replaceable()
            with storage.writing(self.out), storage.scratch(self.out.parent) as old:
                if self.out.exists():
                    self.out.rename(old)
                draft.rename(self.out)
        return Records(self.out)

    @functools.cached_property
    def _survey(self) -> Survey:
        return survey(self.listing, self.options, self.seed)

    def _earlier(self) -> Records | None:
        try:
            records = Records(self.out)
        except ZooError:
            return None
        return records if records.manifest["fingerprint"] == self.fingerprint else None

    def _check_replaceable(self) -> None:
        if self.out == Path.cwd():
            raise ZooError(f"Cannot replace the working folder, {self.out}. Name a folder inside it.")
        ours = set()
        if manifest.is_records(self.out):
            earlier = storage.read_versioned_json(self.out / manifest.MANIFEST, manifest.FORMAT_VERSION)
            ours = {manifest.MANIFEST, manifest.INDEX, ".DS_Store", "Thumbs.db", *earlier["shards"]}
        entries = self.out.iterdir() if self.out.is_dir() else [self.out] if self.out.exists() else []
        if foreign := next((entry for entry in entries if entry.name not in ours), None):
            raise ZooError(
                f"Will not replace {self.out}: the zoo did not write {foreign}. Choose a new or empty folder."
            )

    def _write(self, draft: Path) -> None:
        shards = _plan_shards(self._survey.sources)
        # A shard's entries are written after it, so they mark it as done.
        entries = {name: draft / "entries" / f"{name}.json" for name in shards}
        pending = {name: sources for name, sources in shards.items() if not entries[name].exists()}
        needed = sum(source.estimate for sources in pending.values() for source in sources)
        needed += int(needed * _FLOW_SHARE[self.options.flow])
        storage.require_space(self.out, needed, "Make room, or lower --short_side or --max_rate.")
        resumed = f" ({len(shards) - len(pending)} shards are already done)" if pending != shards else ""
        log.info(
            f"Converting {sum(map(len, pending.values()))} videos to {self.out}: "
            f"about {storage.readable_size(needed)}{resumed}."
        )
        stop = threading.Event()
        with (
            bar(None, "Converting", total=needed, unit="B", unit_scale=True) as progress,
            ThreadPoolExecutor(hardware.cores()) as pool,
        ):

            def on_record(size: int) -> None:
                if stop.is_set():
                    raise CancelledError
                progress.update(size)

            def write(name: str) -> None:
                written = write_shard(draft / name, shards[name], classes, self.options, on_record)
                storage.write_json(entries[name], written)

            classes = self._survey.classes
            try:
                for job in as_completed([pool.submit(write, name) for name in pending]):
                    job.result()
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)
        index = [entry for path in entries.values() for entry in storage.read_json(path)]
        for leftover in draft.iterdir():
            if leftover.name not in shards:
                storage.remove(leftover)
        storage.write_json(draft / manifest.INDEX, index)
        storage.write_json(
            draft / manifest.MANIFEST,
            {
                "format": manifest.FORMAT,
                "format_version": manifest.FORMAT_VERSION,
                "classes": classes,
                "timed": self.timed,
                "protocol": self.listing.protocol,
                "features": self.features,
                "splits": collections.Counter(entry["split"] for entry in index),
                "shards": {name: (draft / name).stat().st_size for name in shards},
                "options": dataclasses.asdict(self.options),
                "fingerprint": self.fingerprint,
                "absent": self.listing.absent,
                "unreadable": self._survey.unreadable,
            },
        )


def flow_suffix(kind: str | None) -> str:
    return f".{kind or 'rgb'}"


def _labels(clip: Clip) -> str | list[tuple]:
    return clip.label or [(span.label, span.start, span.end) for span in clip.spans]


def _views(listing: Listing) -> list:
    views = [(clip.recording, clip.view) for clip in listing.clips if clip.recording]
    return [listing.protocol, views] if views else []


def _stamp(clip: Clip) -> str:
    """What changes when a video does."""
    files = video.frame_files(clip.path) if clip.path.is_dir() else [clip.path]
    files += [path for _, path in clip.features[1:]]
    return storage.fingerprint([(str(file), (s := file.stat()).st_size, s.st_mtime_ns) for file in files])


def _plan_shards(sources: list[Source]) -> dict[str, list[Source]]:
    size = min(SHARD_BYTES, sum(source.estimate for source in sources) // MIN_SHARDS + 1)
    shards = {}
    for split in manifest.SPLITS:
        members = [source for source in sources if source.clip.split == split]
        ends = itertools.accumulate(source.estimate for source in members)
        groups = collections.defaultdict(list)
        for source, end in zip(members, ends, strict=True):
            groups[end // size].append(source)
        for number, group in enumerate(groups.values()):
            shards[f"clips-{split}.tfrecord-{number:05}-of-{len(groups):05}"] = group
    return shards
