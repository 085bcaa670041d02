"""The clips of a prepared TensorFlow Datasets dataset. Nothing is ever downloaded."""

import math
import numbers
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from zoo import storage
from zoo.converters import Clip, Listing
from zoo.converters.listing import Packed
from zoo.converters.split_names import split_named
from zoo.errors import ZooError, some, unknown
from zoo.progress import bar, log
from zoo.records import schema
from zoo.records.manifest import INFO, is_records
from zoo.video.folder import FOLDER_RATE

PREFIX = "tfds:"
OPTIONS = {"frame_rate", "video_key", "label_key"}


def as_place(data: Any) -> Any:
    """The folder of a `DatasetBuilder` or of a `tfds:NAME`. Anything else stays as it is."""
    if isinstance(data, str) and data.startswith(PREFIX):
        tfds = _import_tfds()
        try:
            # Unlike `tfds.builder`, this looks only at the data folder.
            data = tfds.core.read_only_builder.builder_from_files(
                data.removeprefix(PREFIX), data_dir=os.environ.get("TFDS_DATA_DIR")
            )
        except (tfds.core.DatasetNotFoundError, ValueError, TypeError) as error:
            raise ZooError(
                f"{data} is not prepared in $TFDS_DATA_DIR, or by default ~/tensorflow_datasets, and the zoo "
                "downloads no dataset. Prepare it with `tfds build`, or give its folder."
            ) from error
    if not hasattr(data, "download_and_prepare"):
        return data
    if not is_tfds(folder := storage.local_path(data.data_dir)):
        raise ZooError(f"{data.name} is not prepared in {folder}. Call its download_and_prepare() first.")
    return folder


def is_tfds(folder: Path) -> bool:
    return (folder / INFO).is_file() and not is_records(folder)


def name_of(place: storage.Place) -> str:
    """What to call some data. A prepared dataset's folder is named only for its version."""
    if isinstance(place, Path) and is_tfds(place):
        return str(storage.read_json(place / INFO).get("name", place.name))
    return place.name


def list_tfds(
    folder: Path, frame_rate: float = FOLDER_RATE, video_key: str | None = None, label_key: str | None = None
) -> Listing:
    """TFDS stores no frame rate. The keys choose among several videos or labels, with `/` for nesting."""
    if not (isinstance(frame_rate, numbers.Real) and 0.01 <= frame_rate < math.inf):
        raise ZooError(f"frame_rate is {frame_rate!r}, but it must be 0.01 or more.")
    info = _open(folder).info
    if info.file_format and info.file_format.value != "tfrecord":
        raise ZooError(f"{folder} is stored as {info.file_format.value}. Prepare it as file_format=tfrecord.")
    videos, labels = _candidates(info.features)
    video_key, label_key = (
        _choose(folder, "video", video_key, videos),
        _choose(folder, "label", label_key, labels),
    )
    classes = tuple(labels[label_key].names)
    clips, unlabelled = [], 0
    for name, split in _splits(folder, list(info.splits)).items():
        shards = [Path(os.fspath(path)) for path in info.splits[name].filepaths]
        found = [
            (shard, *each) for shard in bar(shards, f"Listing {name}") for each in _scan(shard, label_key)
        ]
        for number, (shard, offset, label) in enumerate(found):
            if 0 <= label < len(classes):
                packed = Packed(offset, video_key, float(frame_rate))
                clips.append(Clip(shard, f"{name}/{number:07}", classes[label], split, packed=packed))
            else:
                unlabelled += 1
    if not clips:
        raise ZooError(f"No example in {folder} has a label. Give a labelled dataset.")
    if unlabelled:
        log.warning(f"Leaving out {unlabelled} examples of {info.name} that have no label.")
    log.info(f"Reading {info.name} at {frame_rate:g} frames a second. If that is wrong, give --frame_rate.")
    return Listing("tfds", tuple(sorted(clips, key=lambda clip: clip.name)), classes, ())


def _import_tfds() -> Any:
    try:
        import tensorflow_datasets as tfds
        from tensorflow_datasets.core import read_only_builder  # noqa: F401
    except Exception as error:  # A protobuf that is too old for it raises several kinds.
        raise ZooError(
            f"tensorflow-datasets does not load: {error}. "
            'With protobuf older than 6, run: pip install "tensorflow-metadata<1.18"'
        ) from error
    return tfds


def _open(folder: Path) -> Any:
    tfds = _import_tfds()
    try:
        return tfds.builder_from_directory(str(folder))
    except Exception as error:  # It passes on the errors of JSON, protobuf and each kind of feature.
        raise ZooError(f"TFDS cannot open {folder}: {error}. Prepare the dataset again.") from error


def _candidates(features: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The sequences of pictures and the single class labels, by their keys in an example."""
    kinds = _import_tfds().features

    def leaves(feature: Any, path: tuple[str, ...], depth: int) -> Iterator[tuple[str, Any, int]]:
        if isinstance(feature, kinds.Sequence):
            yield from leaves(feature.feature, path, depth + 1)
        elif isinstance(feature, kinds.FeaturesDict):
            for name, inner in feature.items():
                yield from leaves(inner, (*path, name), depth)
        else:
            yield "/".join(path), feature, depth

    found = list(leaves(features, (), 0))
    return (
        {
            key: leaf
            for key, leaf, depth in found
            if isinstance(leaf, kinds.Image) and depth == 1 and _is_picture(leaf)
        },
        {key: leaf for key, leaf, depth in found if isinstance(leaf, kinds.ClassLabel) and depth == 0},
    )


def _is_picture(image: Any) -> bool:
    """Floats, such as depth, are stored as the four channels of a PNG."""
    return bool(np.issubdtype(image.np_dtype, np.integer))


def _choose(folder: Path, kind: str, given: str | None, keys: dict[str, Any]) -> str:
    if not keys:
        wanted = "Video or Sequence of Images" if kind == "video" else "ClassLabel for a whole example"
        raise ZooError(f"{folder} has no {wanted}. Give a dataset of labelled videos.")
    if given is None and len(keys) > 1:
        raise ZooError(f"{folder} has several {kind}s: {some(sorted(keys))}. Choose one with --{kind}_key.")
    if given is not None and given not in keys:
        raise unknown(f"{kind}_key", given, sorted(keys))
    return given or next(iter(keys))


def _splits(folder: Path, names: list[str]) -> dict[str, str | None]:
    """Ours for each of its splits. A lone split that is not held out counts as none, and is divided."""
    splits = {name: split for name in names if (split := split_named(name))}
    if len(names) == 1 and splits.get(names[0], "train") == "train":
        return {names[0]: None}
    if not splits:
        raise ZooError(f"{folder} has the splits {some(names)}. Name them train, validation or test.")
    if others := [name for name in names if name not in splits]:
        log.warning(f"Leaving out the splits {some(others)}, which are not train, validation or test.")
    return dict(splits)


def _scan(shard: Path, label_key: str) -> list[list[int]]:
    """Each example's offset and label. They are cached, since finding them reads the whole file."""
    try:
        stamp = storage.fingerprint(shard, (stat := shard.stat()).st_size, stat.st_mtime_ns, label_key)
        if (cached := storage.cache("tfds") / f"{stamp}.json").exists():
            return storage.read_json(cached)
        found, offset = [], 0
        for record in tf.data.TFRecordDataset(str(shard)).as_numpy_iterator():
            labels = tf.train.Example.FromString(record).features.feature[label_key].int64_list.value
            found.append([offset, labels[0] if labels else -1])
            offset += len(record) + schema.FRAMING_BYTES
    except (OSError, tf.errors.OpError) as error:
        raise ZooError(f"{shard} is missing or damaged. Prepare the dataset again.") from error
    storage.write_json(cached, found)
    return found
