"""What a user names as data, turned into records or the plan to make them."""

import dataclasses
from typing import Any

from zoo import storage
from zoo.card import SHORT_SIDE
from zoo.converters import list_clips
from zoo.errors import ZooError, unknown
from zoo.records.conversion import Conversion
from zoo.records.manifest import Records, is_records
from zoo.records.shards import StoreOptions

_STORE_OPTIONS = {field.name for field in dataclasses.fields(StoreOptions)}
SOURCE_OPTIONS = {"annotations", "format", "fold", "split_seed"} | _STORE_OPTIONS


def plan_conversion(
    source: storage.PathLike,
    out: storage.PathLike | None,
    *,
    annotations: storage.PathLike | None = None,
    format: str | None = None,
    fold: int = 1,
    split_seed: int = 0,
    **store: Any,
) -> Conversion:
    """With no `out`, the records go to the cache, in one place for each source and its options."""
    for name in store.keys() - _STORE_OPTIONS:
        raise unknown("option", name, sorted(SOURCE_OPTIONS))
    options = StoreOptions(**store)
    source = storage.local_path(source)
    annotations = None if annotations is None else storage.local_path(annotations)
    listing = list_clips(source, annotations=annotations, format=format, fold=fold)
    if out is None:
        key = storage.fingerprint(source, annotations, fold, split_seed, dataclasses.asdict(options))
        out = storage.cache("records") / f"{source.name[:40]}-{key}"
    return Conversion(listing, storage.local_path(out), options, split_seed)


def records_or_conversion(
    data: storage.PathLike, default_short_side: int = SHORT_SIDE, **options: Any
) -> Records | Conversion:
    options = {name: value for name, value in options.items() if value is not None}
    if not is_records(storage.local_path(data)):
        return plan_conversion(data, None, **{"short_side": default_short_side, **options})
    for name in options:
        raise ZooError(f"{storage.local_path(data)} holds records, so {name} cannot apply. Convert again.")
    return Records(data)
