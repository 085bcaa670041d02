"""Records to frames, with tf.data.

The index gives each record's place, so clips are read in any order. Shuffling therefore permutes
numbers and needs no buffer of records, and a run can resume at any step.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from zoo import hardware
from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.preprocess import pixels
from zoo.records import schema
from zoo.records.manifest import StoredClip
from zoo.video import flow
from zoo.video.source import microseconds
from zoo.video.views import View, centre_view, scale_box

Look = tuple[StoredClip, View]
_LOOKUP = {
    "shard": tf.TensorSpec([], tf.string),
    "offsets": tf.TensorSpec([None], tf.int64),
    "times": tf.TensorSpec([None], tf.int64),
    "order": tf.TensorSpec([None], tf.int64),
    "box": tf.TensorSpec([4], tf.int32),
    "flip": tf.TensorSpec([], tf.bool),
    "colour": tf.TensorSpec([3], tf.float32),
}
_READ_BUFFER = 1 << 18


def read_views(
    inputs: dict[str, InputSpec],
    requests: Callable[[], Iterable[tuple[StoredClip, View, tuple]]],
    extras: tuple = (),
    *,
    any_length: bool = False,
) -> tf.data.Dataset:
    """One (inputs, *values) element for each (clip, view, values), in order.

    `extras` has a TensorSpec, or a structure of them, for each of the values. With `any_length`, a
    view may have another number of moments than the specs' frames.
    """

    def lookups() -> Iterator[tuple[dict[str, Any], tuple]]:
        for clip, view, values in requests():
            yield {name: _lookup(spec, clip, view) for name, spec in inputs.items()}, values

    def read(lookups: dict[str, dict[str, tf.Tensor]], values: tuple) -> tuple:
        return ({name: _read(spec, lookups[name], any_length) for name, spec in inputs.items()}, *values)

    signature = (dict.fromkeys(inputs, _LOOKUP), extras)
    dataset = tf.data.Dataset.from_generator(lookups, output_signature=signature)
    return dataset.map(read, num_parallel_calls=hardware.cores())


def batches(
    looks: Sequence[Look], inputs: dict[str, InputSpec], size: int, *, any_length: bool = False
) -> Iterator[dict[str, np.ndarray]]:
    """The inputs for each look, in order. Looks of any length come one at a time."""
    dataset = read_views(inputs, lambda: ((clip, view, ()) for clip, view in looks), any_length=any_length)
    with naming_damage([clip for clip, _ in looks]):
        for (batch,) in dataset.batch(1 if any_length else size).prefetch(2):
            yield {name: values.numpy() for name, values in batch.items()}


def centre_looks(clips: Sequence[StoredClip], spec: InputSpec) -> list[Look]:
    return [(clip, centre_view(spec, clip.duration, clip.height, clip.width)) for clip in clips]


@contextlib.contextmanager
def naming_damage(clips: Sequence[StoredClip]) -> Iterator[None]:
    """TensorFlow reports a bad checksum without its file, so find the file."""
    try:
        yield
    except tf.errors.DataLossError:
        for shard in {clip.shard for clip in clips}:
            try:
                for _ in tf.data.TFRecordDataset(shard):
                    pass
            except tf.errors.DataLossError as error:
                raise ZooError(
                    f"{shard} is damaged. Delete that file and convert the videos again."
                ) from error
        raise


def record_at(shard: tf.Tensor, offset: tf.Tensor) -> tf.Tensor:
    from_offset = tf.raw_ops.TFRecordDatasetV2(
        filenames=[shard], compression_type="", buffer_size=_READ_BUFFER, byte_offsets=[offset]
    )
    records = tf.data.experimental.from_variant(from_offset, tf.TensorSpec([], tf.string))
    return records.take(1).get_single_element()


def _lookup(spec: InputSpec, clip: StoredClip, view: View) -> dict[str, Any]:
    # Stacks of flow may overlap, so the times are sorted, and each is read once.
    times, order = np.unique(microseconds(flow.stack_times(spec, view.times)), return_inverse=True)
    parts = np.searchsorted([part.start for part in clip.parts[1:]], times, "right")
    size = clip.height, clip.width
    return {
        "shard": clip.shard,
        "offsets": [clip.parts[part].offset for part in parts],
        "times": times.astype(np.int64),
        "order": order,
        "box": scale_box(view.box, size, flow.field_size(spec.flow, *size) if spec.flow else size),
        "flip": view.flip,
        "colour": view.colour,
    }


def _read(spec: InputSpec, lookup: dict[str, tf.Tensor], any_length: bool) -> tf.Tensor:
    key = schema.FLOW if spec.flow else schema.IMAGE
    jpegs = _read_jpegs(lookup["shard"], key, lookup["offsets"], lookup["times"])
    crops = pixels.decode_crops(tf.gather(jpegs, lookup["order"]), lookup["box"])
    if spec.flow:
        values = pixels.finish_flow(crops, spec.size, lookup["flip"], spec.stack)
    else:
        values = pixels.finish(crops, spec.size, lookup["flip"], lookup["colour"])
    return tf.ensure_shape(values, (None if any_length else spec.frames, *spec.shape[1:]))


def _read_jpegs(shard: tf.Tensor, key: str, offsets: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
    """The JPEG at each of some ascending times, from the record at its offset. Each record is read once."""

    def read_next(jpegs: tf.Tensor) -> list[tf.Tensor]:
        offset = offsets[tf.size(jpegs)]
        found = schema.jpegs_at(record_at(shard, offset), key, times[offsets == offset])
        return [tf.concat([jpegs, found], 0)]

    return tf.while_loop(
        lambda jpegs: tf.size(jpegs) < tf.size(times),
        read_next,
        [tf.constant([], tf.string)],
        shape_invariants=[tf.TensorShape([None])],
    )[0]
