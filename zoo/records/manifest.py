"""A folder of records, as its manifest describes it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from zoo import storage
from zoo.converters import Span, canonical_split
from zoo.errors import ZooError

FORMAT = "action-zoo-records"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
INFO = "dataset_info.json"  # for TFDS
SPLITS = ("train", "validation", "test")
REQUESTS_AT_ONCE = 32
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class Part(NamedTuple):
    """Where one record lies in its shard, and its first frame's time in microseconds."""

    offset: int
    start: int


@dataclass(frozen=True)
class StoredClip:
    """A clip's entry in the index.

    `digest` is a hash of its stored frames, and `source` of its file. `signature` outlasts re-encoding.
    """

    name: str
    label: str
    split: str
    group: str | None
    duration: float
    frames: int
    height: int
    width: int
    digest: str
    source: str
    shard: str
    parts: tuple[Part, ...]
    spans: tuple[Span, ...] = ()
    recording: str | None = None
    view: str | None = None
    signature: str | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_json(cls, data: dict[str, Any], folder: storage.Place) -> "StoredClip":
        """The index names a shard, and the result holds its whole path."""
        parts = tuple(Part(*part) for part in data["parts"])
        spans = tuple(Span(*span) for span in data.get("spans", ()))
        return cls(**{**data, "shard": str(folder / data["shard"]), "parts": parts, "spans": spans})

    @property
    def labels(self) -> list[str]:
        """Its one label, or that of each of its spans."""
        return [self.label] if self.label else [span.label for span in self.spans if span.label]


class Records:
    """Converted videos.

    Attributes:
        options, flow: how frames were stored, and with which kind of optical flow.
        timed: the labels are spans, and the first class is the background.
        labelled: there are labels at all; without them, the one class is the empty name.
        protocol: how data with views was split; under `cross-view`, test recordings are in training too.
        features: each stream's size, where ready-made features stand in for frames.

    >>> records = zoo.Records("tfrecords/gym")
    >>> records.classes, records.splits
    (('lunge', 'squat'), {'train': 70, 'validation': 15, 'test': 15})
    """

    def __init__(self, path: storage.PathLike) -> None:
        self.path = storage.locate(path)
        if not is_records(self.path):
            cause = f"has no {MANIFEST} of the zoo's" if self.path.exists() else "does not exist"
            raise ZooError(f"{self.path} {cause}. Make records with `zoo convert VIDEOS OUT`.")
        self.manifest = storage.read_versioned_json(self.path / MANIFEST, FORMAT_VERSION)
        try:
            self._open()
        except (LookupError, TypeError, AttributeError) as error:
            raise ZooError(
                f"{self.path / MANIFEST} or its index is damaged ({error!r}). Convert the videos again."
            ) from error

    def _open(self) -> None:
        self.classes: tuple[str, ...] = tuple(self.manifest["classes"])
        self.splits: dict[str, int] = self.manifest["splits"]
        self.options: dict[str, Any] = self.manifest["options"]
        self.flow: str | None = self.options.get("flow")
        self.timed: bool = self.manifest.get("timed", False)
        self.labelled = any(self.classes)
        self.protocol: str | None = self.manifest.get("protocol")
        self.features: dict[str, int] = self.manifest.get("features", {})
        if outside := sorted(name for name in files_of(self.manifest) if not _PLAIN_NAME.fullmatch(name)):
            raise ZooError(
                f"{self.path / MANIFEST} names {outside[0]!r}, which is not a file in its own folder. "
                "Convert the videos again."
            )
        shards = self.manifest["shards"]
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            for name, size in zip(shards, pool.map(self._size_of, shards), strict=True):
                if size != shards[name]:
                    raise ZooError(f"{self.path / name} is missing or cut short. Convert the videos again.")
        self.index = [StoredClip.from_json(entry, self.path) for entry in self._read_index()]

    def _read_index(self) -> list[dict[str, Any]]:
        index = self.path / index_name(self.manifest.get("tag", ""))
        entries, expected = storage.read_json(index), self.manifest.get("index_checksum")
        strays = any(entry["shard"] not in self.manifest["shards"] for entry in entries)
        if strays or (expected and expected != checksum_of(entries)):
            raise ZooError(f"{index} is damaged: it does not match {MANIFEST}. Convert the videos again.")
        return entries

    def _size_of(self, shard: str) -> int | None:
        try:
            return (self.path / shard).stat().st_size
        except OSError:
            return None

    def __repr__(self) -> str:
        return f"Records({str(self.path)!r}, {len(self.classes)} classes, {self.splits})"

    def __fspath__(self) -> str:
        return str(self.path)

    def clips(self, split: str) -> list[StoredClip]:
        """The clips of a split, or of `all`. The list is empty for a split that is not there."""
        if split == "all":
            return self.index
        split = canonical_split(split)
        return [clip for clip in self.index if clip.split == split]

    def require(self, split: str) -> list[StoredClip]:
        clips = self.clips(split)
        if not clips:
            raise ZooError(f"{self.path} has no {split} clips. Its splits are: {', '.join(self.splits)}.")
        return clips


def checksum_of(index: list[dict[str, Any]]) -> str:
    """Of its values, so that it outlasts a change of line endings."""
    return storage.checksum([json.dumps(index).encode()])


def index_name(tag: str) -> str:
    return f"index{tag}.json"


def pointers_name(tag: str, split: str) -> str:
    return f"index{tag}-{split}.tfds"


def files_of(manifest: dict[str, Any]) -> set[str]:
    """The names of all files that make up the records."""
    tag = manifest.get("tag", "")
    pointers = [pointers_name(tag, split) for split in manifest.get("splits", ())]
    return {MANIFEST, INFO, index_name(tag), *pointers, *manifest.get("shards", ())}


def is_records(path: storage.Place) -> bool:
    """Whether the zoo wrote this folder. Other tools use the name `manifest.json` too."""
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except (OSError, ValueError):  # A store's refusal is neither: it does not mean that nothing is there.
        return False
    return isinstance(manifest, dict) and manifest.get("format") == FORMAT
