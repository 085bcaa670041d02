"""Listed videos to a folder of records: reused when nothing changed, and resumed when cut off."""

import collections
import dataclasses
import functools
import itertools
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, TypeGuard

from zoo import hardware, storage, video
from zoo.converters import Clip, Listing
from zoo.errors import ZooError
from zoo.progress import bar, log
from zoo.records import manifest, signature
from zoo.records.beam import Beam
from zoo.records.drafts import draft_of, names_in
from zoo.records.manifest import Records
from zoo.records.runs import StoreOptions, open_features
from zoo.records.shards import ShardJob, Source
from zoo.records.survey import Survey, measure_here, measure_on, survey
from zoo.records.tfds_metadata import write_tfds_metadata
from zoo.video.flow import FlowEstimator

SHARD_BYTES = 256 << 20
# Small jobs are cut finer too, since a shard is the unit of parallel work and of resuming.
MIN_SHARDS = 48
# About how much each kind of flow adds to the frames' bytes.
_FLOW_SHARE = {None: 0, "dis": 0.3, "tvl1": 1}


class Conversion:
    """A planned conversion. Its classes are known before `run` does the slow part."""

    def __init__(
        self,
        listing: Listing,
        out: storage.Place,
        options: StoreOptions,
        seed: int = 0,
        beam: Beam | None = None,
    ) -> None:
        self.listing, self.options, self.seed, self.beam = listing, options, seed, beam
        # Renaming must move the folder behind a link, not the link.
        self.out = out.resolve()
        self.fingerprint = storage.fingerprint(
            manifest.FORMAT_VERSION,
            manifest.INFO,
            signature.LAYOUT.descr,
            dataclasses.asdict(options),
            seed,
            listing.classes,
            [(clip.name, _labels(clip), clip.split, clip.group, _stamp(clip)) for clip in listing.clips],
            *_views(listing),
        )
        self._draft = draft_of(self.out, self.fingerprint)
        if _in_cache(self.out):
            storage.hold(self.out)
        self._reusable = self._earlier()
        if not self._reusable:
            self._draft.check()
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
        out = self.out.with_name(self.out.name.rpartition(".")[0] + flow_suffix(kind))
        other = Conversion(self.listing, out, options, self.seed, self.beam)
        if "_survey" in vars(self):
            other._survey = self._survey
        return other

    def run(self) -> Records:
        with storage.exclusive(self.out):
            if records := self._reusable or self._earlier():
                log.info(f"Reusing the records in {self.out}: nothing has changed.")
                self._draft.tidy()
                return records
            self._draft.check()
            self._write()
        return Records(self.out)

    @functools.cached_property
    def _survey(self) -> Survey:
        if self.beam:
            results = measure_on(self.beam, self.listing.clips, self.options, self._draft.notes)
        else:
            results = measure_here(self.listing.clips, self.options)
        return survey(self.listing, results, self.seed)

    def _earlier(self) -> Records | None:
        try:
            records = Records(self.out)
        except ZooError:
            return None
        return records if records.manifest.get("fingerprint") == self.fingerprint else None

    def _write(self) -> None:
        draft, tag = self._draft, self._draft.tag()
        shards = _plan_shards(self._survey.sources, tag)
        described: dict[str, Any] = {
            "format": manifest.FORMAT,
            "format_version": manifest.FORMAT_VERSION,
            "classes": self._survey.classes,
            "timed": self.timed,
            "protocol": self.listing.protocol,
            "features": self.features,
            "splits": collections.Counter(s.clip.split for sources in shards.values() for s in sources),
            "shards": dict.fromkeys(shards),
            "tag": tag,
            "options": dataclasses.asdict(self.options),
            "fingerprint": self.fingerprint,
            "absent": self.listing.absent,
            "unreadable": self._survey.unreadable,
        }
        draft.begin(manifest.files_of(described))
        jobs = [
            ShardJob(draft.folder / name, draft.notes, sources, self._survey.classes, self.options)
            for name, sources in shards.items()
        ]
        self._write_pending(jobs)
        with ThreadPoolExecutor(manifest.REQUESTS_AT_ONCE) as pool:
            notes = list(pool.map(storage.read_json, [job.note for job in jobs]))
        described["shards"] = {name: note["bytes"] for name, note in zip(shards, notes, strict=True)}
        index = [entry for note in notes for entry in note["entries"]]
        storage.write_json(draft.folder / manifest.index_name(tag), index)
        described["index_checksum"] = manifest.checksum_of(index)
        write_tfds_metadata(draft.folder, described, index)
        draft.publish(described)

    def _write_pending(self, jobs: list[ShardJob]) -> None:
        there = names_in(self._draft.folder) | names_in(self._draft.notes)
        pending = [job for job in jobs if not {job.path.name, job.note.name} <= there]
        needed = sum(source.estimate for job in pending for source in job.sources)
        needed += int(needed * _FLOW_SHARE[self.options.flow])
        if _in_cache(folder := self._draft.folder):
            storage.hold(folder)
            storage.make_room(folder, needed + storage.size_of(folder))
        storage.require_space(self.out, needed, "Make room, or lower --short_side or --max_rate.")
        done = len(jobs) - len(pending)
        log.info(
            f"Converting {sum(len(job.sources) for job in pending)} videos to {self.out}: "
            f"about {storage.readable_size(needed)}{f' ({done} shards are already done)' if done else ''}."
        )
        if self.beam:
            self.beam.run("Convert", pending)
        else:
            _write_here(pending, needed)


def _in_cache(place: storage.Place) -> TypeGuard[Path]:
    return place.parent == storage.cache("records").resolve()


def _write_here(jobs: list[ShardJob], size: int) -> None:
    stop = threading.Event()
    with (
        bar(None, "Converting", total=size, unit="B", unit_scale=True) as progress,
        ThreadPoolExecutor(hardware.cores()) as pool,
    ):

        def on_record(size: int) -> None:
            if stop.is_set():
                raise CancelledError
            progress.update(size)

        try:
            for future in as_completed([pool.submit(job, on_record) for job in jobs]):
                future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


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
    stamps = [(str(file), (s := file.stat()).st_size, s.st_mtime_ns) for file in files]
    return storage.fingerprint(stamps, clip.packed)


def _plan_shards(sources: list[Source], tag: str) -> dict[str, list[Source]]:
    size = min(SHARD_BYTES, sum(source.estimate for source in sources) // MIN_SHARDS + 1)
    shards = {}
    for split in manifest.SPLITS:
        members = [source for source in sources if source.clip.split == split]
        ends = itertools.accumulate(source.estimate for source in members)
        groups = collections.defaultdict(list)
        for source, end in zip(members, ends, strict=True):
            groups[end // size].append(source)
        for number, group in enumerate(groups.values()):
            shards[f"clips{tag}-{split}.tfrecord-{number:05}-of-{len(groups):05}"] = group
    return shards
