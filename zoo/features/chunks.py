"""The features of each chunk of timed videos, read in stretches so that no video need fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from zoo.card import InputSpec
from zoo.features.extraction import Features, FeaturesOf
from zoo.models.action_model import ActionModel
from zoo.records import pipeline, schema
from zoo.records.manifest import StoredClip
from zoo.records.runs import RECORD_CHUNKS
from zoo.video.chunks import chunk_count, chunk_moments
from zoo.video.views import View, centre_box

# The chunks that an extractor sees at once.
BLOCK = 32
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class ChunkFeatures:
    """`block` gives the features of a video's nth run of `length` chunks."""

    block: Callable[[StoredClip, int], Arrays]
    length: int

    def read(self, clip: StoredClip, first: int, stop: int) -> Arrays:
        """Each stream's (chunks, size) features."""
        blocks = [self.block(clip, number) for number in range(first // self.length, -(-stop // self.length))]
        wanted = slice(first % self.length, first % self.length + stop - first)
        return {name: np.concatenate([b[name] for b in blocks], dtype="f")[wanted] for name in blocks[0]}


def chunk_features(
    model: ActionModel, clips: Sequence[StoredClip], known: FeaturesOf | None = None
) -> ChunkFeatures:
    """Those that the records hold, or else those of the model's extractors, which are cached first."""
    if not model.card.inputs:
        return stored_features(model.card.features)
    streams = [known(tap).views if known else Features.of_tap(model, tap) for tap in model.card.features]
    for stream in streams:
        stream.compute([look for clip in clips for look in block_looks(clip, model.spec)])

    def block(clip: StoredClip, number: int) -> Arrays:
        view = _block_view(clip, model.spec, number)
        return {name: values for stream in streams for name, values in stream.read(clip, view).items()}

    return ChunkFeatures(block, BLOCK)


def stored_features(sizes: dict[str, int]) -> ChunkFeatures:
    @tf.function(input_signature=[tf.TensorSpec([], tf.string), tf.TensorSpec([], tf.int64)], autograph=False)
    def parse(shard: tf.Tensor, offset: tf.Tensor) -> dict[str, tf.Tensor]:
        streams = {name.removesuffix("_features"): size for name, size in sizes.items()}
        return schema.features_in(pipeline.record_at(shard, offset), streams)

    def block(clip: StoredClip, number: int) -> Arrays:
        with pipeline.naming_damage([clip]):
            streams = parse(clip.shard, tf.constant(clip.parts[number].offset, tf.int64))
        return {f"{stream}_features": values.numpy() for stream, values in streams.items()}

    return ChunkFeatures(block, RECORD_CHUNKS)


def block_looks(clip: StoredClip, spec: InputSpec) -> Iterator[pipeline.Look]:
    """The views that cover all of a video's chunks, in order."""
    for number in range(-(-chunk_count(clip.duration) // BLOCK)):
        yield clip, _block_view(clip, spec, number)


def _block_view(clip: StoredClip, spec: InputSpec, number: int) -> View:
    count = min(BLOCK, chunk_count(clip.duration) - number * BLOCK)
    return View(chunk_moments(number * BLOCK, count), centre_box(spec, clip.height, clip.width))
