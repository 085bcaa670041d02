"""Videos to one shard of records."""

import dataclasses
import hashlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from zoo import storage
from zoo.converters import Clip
from zoo.records import schema
from zoo.records.manifest import Part, StoredClip
from zoo.records.runs import StoreOptions, runs_of
from zoo.records.signature import sign


@dataclass(frozen=True)
class Source:
    """A readable video, and about how many bytes its frames will take. Features have no size."""

    clip: Clip
    duration: float
    size: tuple[int, int]
    estimate: int
    content_id: str


@dataclass(frozen=True)
class ShardJob:
    """The unit of parallel work and of resuming. Its note is written after the shard, and marks it done."""

    path: storage.Place
    notes: storage.Place
    sources: Sequence[Source]
    classes: Sequence[str]
    options: StoreOptions

    @property
    def note(self) -> storage.Place:
        # A video that was unreadable in an earlier run shifts the shards' contents.
        contents = storage.fingerprint(self.classes, [source.clip.name for source in self.sources])
        return self.notes / f"{self.path.name}.{contents}.json"

    def __call__(self, on_record: Callable[[int], None] = lambda size: None) -> None:
        storage.write_json(
            self.note, write_shard(self.path, self.sources, self.classes, self.options, on_record)
        )


def write_shard(
    path: storage.Place,
    sources: Sequence[Source],
    classes: Sequence[str],
    options: StoreOptions,
    on_record: Callable[[int], None],
) -> dict:
    """Write a shard whole, and return its `bytes` and its `entries` for the index.

    `on_record` is told each record's bytes, and may raise to stop the work.
    """
    entries, offset = [], 0
    with storage.whole(path) as draft, tf.io.TFRecordWriter(str(draft)) as writer:
        for source in sources:
            clip, digest, parts = source.clip, hashlib.sha256(), []
            times: list[int] = []
            thumbnails: list[np.ndarray] = []
            for run, record in _records(source, classes, options):
                writer.write(record)
                parts.append(Part(offset, run.times[0]))
                offset += len(record) + schema.FRAMING_BYTES
                times += run.times
                thumbnails += run.thumbnails
                # Flow follows from the frames, so records with and without it share cached features.
                for key in sorted(run.values.keys() - {schema.FLOW}):
                    for time, value in zip(run.times, run.values[key], strict=True):
                        digest.update(b"%d" % time + bytes(value))
                on_record(len(record))
            digest.update(b"%f" % source.duration)
            assert clip.split is not None
            stored = StoredClip(
                *(clip.name, clip.label, clip.split, clip.group, source.duration, len(times)),
                *source.size,
                digest=digest.hexdigest()[:24],
                source=source.content_id,
                shard=path.name,
                parts=tuple(parts),
                recording=clip.recording,
                view=clip.view,
                signature=sign(np.array(times) / 1e6, thumbnails, source.duration),
            )
            spans = [(span.label, span.start, span.end) for span in clip.spans]
            entries.append({**dataclasses.asdict(stored), "spans": spans})
    return {"bytes": offset, "entries": entries}


def _records(
    source: Source, classes: Sequence[str], options: StoreOptions
) -> Iterator[tuple[schema.Run, bytes]]:
    clip = source.clip
    pairs = itertools.pairwise(itertools.chain(runs_of(clip, options), [None]))
    for part, (run, following) in enumerate(pairs):
        assert run
        if clip.label in classes:
            labels = schema.label_context(clip.label, classes)
        else:
            start, end = run.times[0] / 1e6, following.times[0] / 1e6 if following else math.inf
            labels = schema.span_context([s for s in clip.spans if s.start < end and s.end > start], classes)
        labels |= schema.view_context(clip.recording, clip.view)
        yield run, schema.encode(run, labels, name=clip.name, part=part, size=source.size)
