"""Putting spans in order, and fitting them to the lengths of their videos."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from zoo.card import CHUNK_SECONDS
from zoo.converters.listing import Clip, Listing, Span
from zoo.errors import ZooError, some
from zoo.progress import log
from zoo.video.chunks import chunks_in

SPREADSHEET_HINT = (
    "A spreadsheet reads 1:15 as hours and minutes: for 75 seconds, type 0:01:15 or 75 in its cell."
)
_ROUNDING = 0.05  # seconds; a smaller overrun is not worth a warning


def in_order(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sorted by time, with no repeats. Spans of no length, which official lists have, are left out."""
    unique = dict.fromkeys(spans)
    if empty := [span.where for span in unique if span.end <= span.start]:
        log.warning(f"Leaving out spans that do not end after they start: {some(empty)}.")
    kept = (span for span in unique if span.end > span.start)
    return tuple(sorted(kept, key=lambda span: (span.start, span.end, span.label or "")))


def fit_spans(listing: Listing, durations: Mapping[str, float]) -> list[Clip]:
    """The clips named in `durations`, with their spans cut to those lengths in seconds."""
    clips = []
    clipped: list[str] = []
    late: list[str] = []
    for clip in listing.clips:
        if clip.name not in durations:
            continue
        length = durations[clip.name]
        kept = []
        for span in clip.spans:
            if span.start < length:
                kept.append(replace(span, end=length) if span.end > length else span)
            if span.start >= length or span.end > length + _ROUNDING:
                place = f"{span.where or span.label} ({span.start:g} to {span.end:g} s"
                (clipped if span.start < length else late).append(f"{place}; {clip.name} lasts {length:g} s)")
        clips.append(replace(clip, spans=in_order(kept)))
    brief = [
        span.where or clip.name
        for clip in clips
        for span in clip.spans
        if not chunks_in(span.start, span.end)
    ]
    if brief:
        log.warning(
            f"These spans are too short to hold the centre of a {CHUNK_SECONDS} s chunk, so nothing is "
            f"learnt from them: {some(brief)}. Lengthen them."
        )
    if late and not listing.official:
        raise ZooError(
            f"Some spans start after their video ends: {some(late, 3)}. Correct the times. {SPREADSHEET_HINT}"
        )
    if late:
        log.warning(f"Leaving out spans that start after their video ends: {some(late)}.")
    if clipped:
        log.warning(f"Clipping spans that overrun their video: {some(clipped)}.")
    return clips
