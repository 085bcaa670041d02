"""What a user names as data, turned into records or the plan to make them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.card import BOXES, MOTION, ModelCard
from zoo.converters import list_clips
from zoo.errors import ZooError, unknown
from zoo.records import tfds_source
from zoo.records.beam import Beam, BeamOptions
from zoo.records.conversion import Conversion, flow_suffix
from zoo.records.manifest import Records, is_records
from zoo.records.runs import StoreOptions
from zoo.remote import Url
from zoo.video.person import region_of

DEFAULT_FLOW = "dis"
_STORE_OPTIONS = {field.name for field in dataclasses.fields(StoreOptions)} - {"boxes", "boxes_digest"}
_LIST_OPTIONS = {"annotations", "format", "fold", "protocol", "hold_out"}
SOURCE_OPTIONS = {"split_seed", *_LIST_OPTIONS, *_STORE_OPTIONS, *tfds_source.OPTIONS}


def plan_conversion(
    source: storage.PathLike,
    out: storage.PathLike | None,
    *,
    annotations: storage.PathLike | None = None,
    format: str | None = None,
    fold: int = 1,
    protocol: str | None = None,
    hold_out: str | Sequence[str] = (),
    split_seed: int = 0,
    beam: BeamOptions | None = None,
    **store: Any,
) -> Conversion:
    """With no `out`, the records go to the cache, in one place for each source and its options."""
    for name in store.keys() - SOURCE_OPTIONS:
        raise unknown("option", name, sorted(SOURCE_OPTIONS))
    runner = None if beam is None or beam is False else Beam(beam)
    for_tfds = {name: value for name in tfds_source.OPTIONS if (value := store.pop(name, None)) is not None}
    flow = store.pop("flow", None)
    store |= person_options(store.pop("person", None))
    options = StoreOptions(**store, flow=None if str(flow).lower() == "none" else str(flow).lower())
    source = storage.local_path(tfds_source.as_place(source))
    annotations = None if annotations is None else storage.local_path(annotations)
    if tfds_source.is_tfds(source):
        if annotations or format or fold != 1 or protocol or hold_out or options.boxes:
            raise ZooError(
                f"{source} is a TFDS dataset, which has its own labels and splits, and no file names. Leave "
                "out --annotations, --format, --fold, --protocol, --hold_out and any table of boxes."
            )
        listing = tfds_source.list_tfds(source, **for_tfds)
    elif for_tfds:
        raise ZooError(f"{min(for_tfds)} applies only to TFDS datasets, and {source} is none. Leave it out.")
    else:
        listing = list_clips(
            source, annotations=annotations, format=format, fold=fold, protocol=protocol, hold_out=hold_out
        )
    if listing.clips[0].features:
        if options.flow:
            raise ZooError(f"{source} holds features, which have no frames to give flow. Leave out --flow.")
        if options.person:
            raise ZooError(f"{source} holds features, which have no frames to crop. Leave out --person.")
    elif listing.timed and flow is None:
        options = dataclasses.replace(options, flow=DEFAULT_FLOW)  # the timed model takes it
    if out is None:
        out = in_cache(
            source, options, annotations, fold, protocol, hold_out, split_seed, *sorted(for_tfds.items())
        )
    return Conversion(listing, storage.locate(out), options, split_seed, runner)


def person_options(person: storage.PathLike | Sequence[float] | None) -> dict[str, Any]:
    """The store options for `motion`, a region or a table's path, spelled one way so that they compare."""
    text = ",".join(map(str, person)) if isinstance(person, list | tuple) else str(person)
    if text.lower() in ("none", MOTION, BOXES):
        return {"person": None if text.lower() == "none" else text.lower()}
    if region := region_of(text):
        return {"person": ",".join(f"{each:g}" for each in region)}
    table = storage.local_path(text)
    if not table.is_file():
        raise ZooError(
            f"person is {text!r}, which is not a file. Give {MOTION}, a region as X,Y,W,H, or the path of a "
            "table of boxes."
        )
    return {"person": BOXES, "boxes": str(table)}


def records_or_conversion(
    data: storage.PathLike, card: ModelCard | None = None, **options: Any
) -> Records | Conversion:
    """Videos are stored as the `card` says that its model's were, unless the options say otherwise."""
    options = {name: value for name, value in options.items() if value is not None}
    data = tfds_source.as_place(data)
    if not holds_records(data):
        if card and card.inputs:
            options = {**stored_as(card), "flow": card.flow or "none", **options}
        return plan_conversion(data, None, **options)
    for name in options:
        raise ZooError(f"{storage.locate(data)} holds records, so {name} cannot apply. Convert again.")
    return Records(data)


def holds_records(data: storage.PathLike) -> bool:
    """A URL can name nothing else, so opening it says what is wrong there."""
    place = storage.locate(data)
    return isinstance(place, Url) or is_records(place)


def as_records(source: Records | Conversion) -> Records:
    return source.run() if isinstance(source, Conversion) else source


def stored_as(card: ModelCard) -> dict[str, Any]:
    """The store options of a model's training data."""
    spec = card.spec
    return {
        "short_side": spec.short_side,
        "max_rate": spec.max_rate,
        "flow": card.flow,
        "person": card.person,
    }


def in_cache(source: Path, options: StoreOptions, *more: Any) -> Path:
    key = storage.fingerprint(source, {**dataclasses.asdict(options), "flow": None}, *more)
    return storage.cache("records") / f"{source.name[:40]}-{key}{flow_suffix(options.flow)}"
