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
from zoo.video.views import View, centre_view

Look = tuple[StoredClip, View]
_LOOKUP = {
    "shard": tf.TensorSpec([], tf.string),
    "offsets": tf.TensorSpec([None], tf.int64),
    "times": tf.TensorSpec([None], tf.int64),
    "box": tf.TensorSpec([4], tf.int32),
    "flip": tf.TensorSpec([], tf.bool),
    "colour": tf.TensorSpec([3], tf.float32),
}
_READ_BUFFER = 1 << 18


def read_views(
    spec: InputSpec,
    requests: Callable[[], Iterable[tuple[StoredClip, View, tuple]]],
    extras: tuple = (),
) -> tf.data.Dataset:
    """One (frames, *values) element for each (clip, view, values), in order.

    `extras` has a TensorSpec, or a structure of them, for each of the values.
    """

    def lookups() -> Iterator[tuple[dict[str, Any], tuple]]:
        for clip, view, values in requests():
            times = [schema.microseconds(time) for time in view.times.tolist()]
            parts = np.searchsorted([part.start for part in clip.parts[1:]], times, "right")
            lookup = {
                "shard": clip.shard,
                "offsets": [clip.parts[part].offset for part in parts],
                "times": times,
                "box": view.box,
                "flip": view.flip,
                "colour": view.colour,
            }
            yield lookup, values

    def read(lookup: dict[str, tf.Tensor], values: tuple) -> tuple:
        jpegs = _read_jpegs(lookup["shard"], lookup["offsets"], lookup["times"])
        crops = pixels.decode_crops(jpegs, lookup["box"])
        frames = pixels.finish(crops, spec.size, lookup["flip"], lookup["colour"])
        return (tf.ensure_shape(frames, spec.shape), *values)

    dataset = tf.data.Dataset.from_generator(lookups, output_signature=(_LOOKUP, extras))
    return dataset.map(read, num_parallel_calls=hardware.cores())


def batches(looks: Sequence[Look], spec: InputSpec, size: int) -> Iterator[np.ndarray]:
    """The frames of each look, in order."""
    dataset = read_views(spec, lambda: ((clip, view, ()) for clip, view in looks))
    with naming_damage([clip for clip, _ in looks]):
        for (frames,) in dataset.batch(size).prefetch(2):
            yield frames.numpy()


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


def _read_jpegs(shard: tf.Tensor, offsets: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
    """Each time's JPEG, from the record at its offset. Each record is read once."""

    def read_next(jpegs: tf.Tensor) -> list[tf.Tensor]:
        offset = offsets[tf.size(jpegs)]
        from_offset = tf.raw_ops.TFRecordDatasetV2(
            filenames=[shard], compression_type="", buffer_size=_READ_BUFFER, byte_offsets=[offset]
        )
        record = tf.data.experimental.from_variant(from_offset, tf.TensorSpec([], tf.string)).take(1)
        found = schema.jpegs_at(record.get_single_element(), times[offsets == offset])
        return [tf.concat([jpegs, found], 0)]

    return tf.while_loop(
        lambda jpegs: tf.size(jpegs) < tf.size(times),
        read_next,
        [tf.constant([], tf.string)],
        shape_invariants=[tf.TensorShape([None])],
    )[0]
