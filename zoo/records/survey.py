"""What a conversion will hold, found before anything is written."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from zoo import hardware, video
from zoo.card import BACKGROUND, CHUNK_SECONDS
from zoo.converters import Clip, Listing, assign_splits, fit_spans
from zoo.errors import ZooError, some
from zoo.progress import bar, log
from zoo.records.identity import content_id, group_copies
from zoo.records.runs import StoreOptions, open_features, to_jpeg
from zoo.records.shards import Source


@dataclass(frozen=True)
class Survey:
    """The readable videos with their splits, the classes that have any, and why the rest failed."""

    sources: list[Source]
    classes: tuple[str, ...]
    unreadable: dict[str, str]


def survey(listing: Listing, options: StoreOptions, seed: int) -> Survey:
    def measure(clip: Clip) -> Source | ZooError:
        if clip.features:
            arrays = list(open_features(clip).values())
            estimate = sum(4 * array.size for array in arrays)
            return Source(clip, len(arrays[0]) * CHUNK_SECONDS, (0, 0), estimate, content_id(clip.path))
        try:
            info = video.probe(clip.path, short_side=options.short_side)
        except ZooError as error:
            return error
        if options.person:  # A crop that does not suit the video is an error, and not a reason to skip it.
            info = video.probe(clip.path, short_side=options.short_side, person=options.person_in(clip.path))
        frames = min(info.frame_count, info.duration * options.max_rate + 1)
        # A first frame is often a black one, so assume at least a bit for each pixel.
        frame_bytes = max(len(to_jpeg(info.first_frame, options.quality)), info.height * info.width // 8)
        size = info.height, info.width
        return Source(clip, info.duration, size, int(frames * frame_bytes), content_id(clip.path))

    with ThreadPoolExecutor(hardware.cores()) as pool:
        results = list(
            bar(pool.map(measure, listing.clips), "Checking", total=len(listing.clips), unit="video")
        )
    readable = {result.clip.name: result for result in results if isinstance(result, Source)}
    unreadable = {
        clip.name: str(result)
        for clip, result in zip(listing.clips, results, strict=True)
        if isinstance(result, ZooError)
    }
    if not readable:
        raise ZooError(f"None of the {len(unreadable)} videos can be read. {some(unreadable.values(), 1)}")
    clips = [source.clip for source in readable.values()]
    labels: set[str | None] = {clip.label for clip in clips}
    if listing.timed:
        clips = fit_spans(listing, {name: source.duration for name, source in readable.items()})
        labels = {BACKGROUND, *(span.label for clip in clips for span in clip.spans)}
    if listing.absent:
        log.warning(f"Going on without {len(listing.absent)} absent videos: {some(listing.absent, 3)}.")
    if unreadable:
        log.warning(
            f"Going on without {len(unreadable)} unreadable videos: {some(unreadable)}. "
            f"The first: {next(iter(unreadable.values()))}"
        )
    if empty := [name for name in listing.classes if name not in labels]:
        log.warning(f"Dropping {len(empty)} classes that have no videos: {some(empty)}.")
    clips = assign_splits(group_copies(clips, [readable[clip.name].content_id for clip in clips]), seed)
    return Survey(
        [dataclasses.replace(readable[clip.name], clip=clip) for clip in clips],
        tuple(name for name in listing.classes if name in labels),
        unreadable,
    )
