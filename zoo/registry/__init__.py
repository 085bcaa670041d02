"""Numbered versions of models on a disk or a store, laid out as TF Serving reads them.

NAME/state.json    the last number given out, and the promoted version
NAME/3/            a SavedModel, with the card, weights, metrics and checksums beside it
.serving/          TF Serving's configs, which every change keeps true
"""

from zoo.registry.changes import add, promote, remove
from zoo.registry.checked import CHECKSUMS, checked_bytes, write_checksums
from zoo.registry.lookup import (
    CARD,
    GRAPH,
    LEARNT_FROM,
    LITE,
    METRICS,
    WEIGHTS,
    Version,
    check_name,
    exists,
    find,
    holds,
    names,
    promoted,
    root,
    versions,
)

__all__ = [
    "CARD",
    "CHECKSUMS",
    "GRAPH",
    "LEARNT_FROM",
    "LITE",
    "METRICS",
    "WEIGHTS",
    "Version",
    "add",
    "check_name",
    "checked_bytes",
    "exists",
    "find",
    "holds",
    "names",
    "promote",
    "promoted",
    "remove",
    "root",
    "versions",
    "write_checksums",
]
