"""One record: a `tf.train.SequenceExample` with a run of a clip's JPEG frames."""

from collections.abc import Sequence

import tensorflow as tf

IMAGE = "image/encoded"
TIMESTAMP = "image/timestamp"
# A TFRecord frames each record with its length and two checksums.
FRAMING_BYTES = 16


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def encode(
    frames: Sequence[tuple[int, bytes]], *, name: str, label: int, text: str, part: int, size: Sequence[int]
) -> bytes:
    """Serialise (microseconds, JPEG) pairs."""
    example = tf.train.SequenceExample()
    context = example.context.feature
    for key, number in [
        ("clip/label/index", label),
        ("clip/part", part),
        ("image/height", size[0]),
        ("image/width", size[1]),
    ]:
        context[key].int64_list.value.append(number)
    for key, words in [("clip/media_id", name), ("clip/label/text", text), ("image/format", "JPEG")]:
        context[key].bytes_list.value.append(words.encode(errors="replace"))
    images, times = (example.feature_lists.feature_list[key].feature for key in (IMAGE, TIMESTAMP))
    for time, jpeg in frames:
        images.add().bytes_list.value.append(jpeg)
        times.add().int64_list.value.append(time)
    return example.SerializeToString(deterministic=True)


def jpegs_at(record: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
    """The JPEG that shows at each of `times`, in microseconds."""
    _, lists = tf.io.parse_single_sequence_example(
        record,
        sequence_features={
            IMAGE: tf.io.FixedLenSequenceFeature([], tf.string),
            TIMESTAMP: tf.io.FixedLenSequenceFeature([], tf.int64),
        },
    )
    return tf.gather(lists[IMAGE], tf.maximum(tf.searchsorted(lists[TIMESTAMP], times, "right") - 1, 0))
