"""The files by which `tfds.builder_from_directory` opens records. Writing them does not import TFDS.

TFDS parses `Example`s, so it would see only our records' context. It is given a small example for each clip
instead, which says where the clip's records are, and `tfds_features.Clips` fetches them.
"""

import json
import random
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from zoo import storage
from zoo.converters import Span
from zoo.records import schema
from zoo.records.manifest import INFO, pointers_name

SHARD, OFFSETS = "shard", "video"
SPAN_KEYS = {
    "start": "segment/start/timestamp",
    "end": "segment/end/timestamp",
    "label": "segment/label/index",
}


def write_tfds_metadata(folder: storage.Place, manifest: dict[str, Any], index: Sequence[dict]) -> None:
    splits, tag = [], manifest.get("tag", "")
    for split in manifest["splits"]:
        entries = [entry for entry in index if entry["split"] == split]
        random.Random(0).shuffle(entries)  # TFDS's users expect it, and the index is sorted by class
        with (
            storage.whole(folder / pointers_name(tag, split)) as draft,
            tf.io.TFRecordWriter(str(draft)) as out,
        ):
            for entry in entries:
                out.write(_pointer(entry, manifest))
        splits.append(
            {
                "name": split,
                "shardLengths": [len(entries)],
                "numBytes": sum(manifest["shards"][name] for name in {entry["shard"] for entry in entries}),
                "filepathTemplate": pointers_name(tag, "{SPLIT}"),
            }
        )
    layout = {
        "classes": [name for name in manifest["classes"] if name],
        "timed": manifest.get("timed", False),
        "flow": bool(manifest["options"].get("flow")),
        "streams": manifest.get("features", {}),
        "views": any(entry.get("view") for entry in index),
    }
    info = {
        "name": "action_zoo_records",
        "version": "1.0.0",
        "fileFormat": "tfrecord",
        "splits": splits,
        "features": {
            "pythonClassName": "zoo.records.tfds_features.Clips",
            "jsonFeature": {"json": json.dumps(layout)},
        },
    }
    if layout["classes"] and not layout["timed"]:
        info["supervisedKeys"] = {"tuple": {"items": [{"featureKey": "video"}, {"featureKey": "label"}]}}
    storage.write_json(folder / INFO, info)


def _pointer(entry: dict[str, Any], manifest: dict[str, Any]) -> bytes:
    values = {SHARD: [entry["shard"]], OFFSETS: [offset for offset, _ in entry["parts"]]}
    values |= {key: [entry.get(key) or ""] for key in ("name", "recording", "view")}
    if manifest.get("timed"):
        spans = schema.span_context([Span(*span) for span in entry["spans"]], manifest["classes"])
        values |= {f"spans/{name}": spans[key] for name, key in SPAN_KEYS.items()}
    else:
        values["label"] = [manifest["classes"].index(entry["label"])]
    example = tf.train.Example()
    schema.fill(example.features, values)
    return example.SerializeToString(deterministic=True)
