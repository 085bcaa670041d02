"""What a conversion will hold, found before anything is written."""

import contextlib
import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from zoo import hardware, storage, video
from zoo.card import BACKGROUND, CHUNK_SECONDS
from zoo.converters import Clip, Listing, assign_splits, fit_spans
from zoo.errors import ZooError, some
from zoo.progress import bar, log
from zoo.records.beam import Beam
from zoo.records.drafts import names_in
from zoo.records.identity import content_id, group_copies
from zoo.records.manifest import REQUESTS_AT_ONCE
from zoo.records.packed import video_of
from zoo.records.runs import StoreOptions, open_features, to_jpeg
from zoo.records.shards import Source

_VIDEOS_A_JOB, _FEWEST_JOBS = 256, 16


@dataclass(frozen=True)
class Survey:
    """The readable videos with their splits, the classes that have any, and why the rest failed."""

    sources: list[Source]
    classes: tuple[str, ...]
    unreadable: dict[str, str]


@dataclass(frozen=True)
class SurveyJob:
    """Some videos for a worker to measure, and the file for its findings."""

    clips: Sequence[Clip]
    options: StoreOptions
    note: storage.Place

    def __call__(self) -> None:
        for clip in self.clips:
            if not clip.path.exists():
                raise ZooError(f"A worker cannot see {clip.path}. Mount the videos under that path on each.")
        results = [measure(clip, self.options) for clip in self.clips]
        storage.write_json(
            self.note,
            [
                [each.duration, each.size, each.estimate, each.content_id]
                if isinstance(each, Source)
                else str(each)
                for each in results
            ],
        )

    def results(self) -> list[Source | ZooError]:
        return [
            ZooError(found) if isinstance(found, str) else Source(clip, found[0], tuple(found[1]), *found[2:])
            for clip, found in zip(self.clips, storage.read_json(self.note), strict=True)
        ]


def measure(clip: Clip, options: StoreOptions) -> Source | ZooError:
    """The error is returned for a video that cannot be read, since the rest go on without it."""
    if clip.features:
        arrays = list(open_features(clip).values())
        estimate = sum(4 * array.size for array in arrays)
        return Source(clip, len(arrays[0]) * CHUNK_SECONDS, (0, 0), estimate, content_id(clip.path))
    with contextlib.ExitStack() as stack:
        try:
            path = stack.enter_context(video_of(clip))
            info = video.probe(path, short_side=options.short_side)
        except ZooError as error:
            return error
        if options.person:  # A crop that does not suit the video is an error, and not a reason to skip it.
            info = video.probe(path, short_side=options.short_side, person=options.person_in(path))
        frames = min(info.frame_count, info.duration * options.max_rate + 1)
        # A first frame is often a black one, so assume at least a bit for each pixel.
        frame_bytes = max(len(to_jpeg(info.first_frame, options.quality)), info.height * info.width // 8)
        size = info.height, info.width
        return Source(clip, info.duration, size, int(frames * frame_bytes), content_id(path))


def measure_here(clips: Sequence[Clip], options: StoreOptions) -> list[Source | ZooError]:
    with ThreadPoolExecutor(hardware.cores()) as pool:
        results = pool.map(lambda clip: measure(clip, options), clips)
        return list(bar(results, "Checking", total=len(clips), unit="video"))


def measure_on(
    beam: Beam, clips: Sequence[Clip], options: StoreOptions, notes: storage.Place
) -> list[Source | ZooError]:
    size = min(_VIDEOS_A_JOB, len(clips) // _FEWEST_JOBS + 1)
    jobs = [
        SurveyJob(clips[first : first + size], options, notes / f"survey-{first}.json")
        for first in range(0, len(clips), size)
    ]
    done = names_in(notes)
    log.info(f"Checking {len(clips)} videos on Beam.")
    beam.run("Check", [job for job in jobs if job.note.name not in done])
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return [result for results in pool.map(SurveyJob.results, jobs) for result in results]


def survey(listing: Listing, results: Sequence[Source | ZooError], seed: int) -> Survey:
    """`results` has what `measure` gave for each listed clip."""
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
