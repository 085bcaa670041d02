"""Runs of a timed video's chunks, and their targets."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.card import CHUNK_SECONDS, ModelCard
from zoo.converters import Span
from zoo.records.manifest import StoredClip
from zoo.video.chunks import chunk_count, chunks_in

# Of each training video, where no whole video is there for validation.
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Stretch:
    """The chunks of a video from `first` to before `stop`."""

    clip: StoredClip
    first: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.first

    def spans(self) -> list[Span]:
        """Those that reach into it, on a clock that starts with it."""
        start, end = self.first * CHUNK_SECONDS, self.stop * CHUNK_SECONDS
        return [
            dataclasses.replace(span, start=span.start - start, end=span.end - start)
            for span in self.clip.spans
            if span.start < end and span.end > start
        ]

    def targets(self, card: ModelCard) -> np.ndarray:
        """Multi-hot (chunks, classes). A chunk has each label whose span holds its centre.

        One with no label is background, and an ambiguous one has no class at all.
        """
        targets, ambiguous = np.zeros((len(self), len(card.classes)), bool), np.zeros(len(self), bool)
        spans = self.spans()
        numbers = iter(card.label_numbers([span.label for span in spans if span.label]))
        for span in spans:
            chunks = chunks_in(span.start, span.end)
            held = slice(chunks.start, chunks.stop)
            if span.label:
                targets[held, next(numbers)] = True
            else:
                ambiguous[held] = True
        targets[:, 0] = ~targets.any(1)
        targets[ambiguous] = False
        return targets


def whole_videos(clips: Sequence[StoredClip]) -> list[Stretch]:
    return [Stretch(clip, 0, chunk_count(clip.duration)) for clip in clips]


def hold_out(
    train: Sequence[StoredClip], validation: Sequence[StoredClip]
) -> tuple[list[Stretch], list[Stretch]]:
    """The training and validation stretches.

    With no action in the validation videos, the ends of the training videos serve, unless they too hold
    none, or hold all of some action.
    """
    whole = whole_videos(train)
    if any(clip.labels for clip in validation):
        return whole, whole_videos(validation)
    starts = [Stretch(each.clip, 0, each.stop - int(each.stop * HELD_OUT_SHARE)) for each in whole]
    ends = [Stretch(each.clip, start.stop, each.stop) for each, start in zip(whole, starts, strict=True)]
    ends = [each for each in ends if len(each)]
    taught, held = (
        {span.label for each in part for span in each.spans()} - {None} for part in (starts, ends)
    )
    return (starts, ends) if held and held <= taught else (whole, [])
