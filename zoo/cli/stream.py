import contextlib
import dataclasses
import math
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.cli import model_flags, shared
from zoo.cli.command import Command
from zoo.cli.event_formats import EXTENSIONS, FORMATS, SUMMARIES, summary_text
from zoo.errors import ZooError, unknown
from zoo.inference.events import Event
from zoo.inference.predictor import Predictor
from zoo.inference.summary import Summary
from zoo.progress import log
from zoo.video import is_image_file, is_video_file
from zoo.video.address import live_address


def stream(flags: dict[str, Any], source: str, *more: str) -> None:
    """Announce when each action starts and ends.

    A source is a video file, a folder of frames, a webcam (0, /dev/video0), or a camera's URL (rtsp, rtsps,
    rtmp, rtmps, or MJPEG over http or https). Cameras are watched until Ctrl-C, which ends the open events.
    """
    sources = (source, *more)
    files = [each for each in sources if live_address(each) is None]
    target = _target(flags["output"], [*files, flags.get("boxes", "")]) if "output" in flags else None
    kind = _format(flags, target)
    if kind == "vtt" and more:
        raise ZooError("WebVTT describes one video. Give one source, or use --format csv.")
    model_flags.check_drawing(flags, sources)
    predictor = model_flags.open_model(flags)
    options = {
        name: flags[name]
        for name in ("threshold", "duration", "timeout", "boxes", "summary")
        if name in flags
    }
    patience = {name: flags[name] for name in ("confirm", "release") if name in flags}
    rule = dataclasses.replace(predictor.card.events, **patience)
    with (
        _stopping_on_signals() as stop,
        contextlib.closing(
            predictor.stream(sources, rule=rule, only=flags.get("only"), stop=stop, **options)
        ) as events,
    ):
        items: Iterator[Event | Summary] = events
        if "overlay" in flags:
            _require_letters(predictor, flags)
            items, kept = tee(events)
        # A source that cannot be read fails here, before an earlier output is overwritten.
        first = list(islice(items, 1))
        _write(_lines(chain(first, items), kind, target), target)
        if "overlay" in flags and stop.is_set():
            log.warning("The stream was stopped, so %s is not written.", flags["overlay"])
    if "overlay" in flags:
        from zoo.pictures.overlays import overlay

        # An event is announced after its first frames, so they are drawn in a second pass.
        duration = flags.get("duration", math.inf)
        overlay(source, flags["overlay"], kept, font=flags.get("font"), duration=duration)


def _require_letters(predictor: Predictor, flags: dict[str, Any]) -> None:
    """A missing font should not come to light only after a long video."""
    from zoo.pictures.lettering import Lettering

    Lettering(flags.get("font")).require(flags.get("only", predictor.classes))


def _lines(items: Iterable[Event | Summary], kind: str, target: Path | None) -> Iterator[str]:
    def events() -> Iterator[Event]:
        for item in items:
            if isinstance(item, Summary):
                summaries.append(item)
            else:
                yield item

    summaries: list[Summary] = []
    failure = None
    try:
        yield from FORMATS[kind](events())
    except ZooError as error:  # One source's error leaves the others' summaries to be given.
        failure = error
    for summary in summaries:
        if kind in SUMMARIES:
            yield SUMMARIES[kind](summary)
        else:
            print(summary_text(summary), end="", file=sys.stdout if target else sys.stderr, flush=True)
    if failure:
        raise failure


def _target(output: str, files: Sequence[str]) -> Path:
    target = storage.local_path(output)
    is_source = target.exists() and any(Path(each).exists() and target.samefile(each) for each in files)
    if is_source or is_video_file(target) or is_image_file(target):
        raise ZooError(
            f"--output {output} names a video, a picture or an input. Name a file such as events.csv."
        )
    if target.is_dir() or not target.parent.is_dir():
        raise ZooError(f"Cannot write {output}. Give --output the name of a file in a folder that exists.")
    return target


def _format(flags: dict[str, Any], target: Path | None) -> str:
    kind = flags.get("format", "json" if flags.get("json") else None)
    if flags.get("json") and kind != "json":
        raise ZooError(f"--json and --format {kind} disagree. Give one of them.")
    if kind is None:
        kind = EXTENSIONS.get(target.suffix.lower()) if target else "text"
    if kind is None:
        raise ZooError(
            f"{target} does not end in one of {', '.join(EXTENSIONS)}. Rename it, or give --format."
        )
    if kind not in FORMATS:
        raise unknown("format", kind, FORMATS)
    return kind


def _write(lines: Iterable[str], target: Path | None) -> None:
    if target is None:
        for line in lines:
            print(line, end="", flush=True)
        return
    with storage.writing(target), target.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for line in lines:
            print(line, end="", file=file, flush=True)


@contextlib.contextmanager
def _stopping_on_signals() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM sets the event, and exits after the block. A second one exits at once."""
    stop, received = threading.Event(), []

    def handle(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        sys.exit(128 + received[0])


command = Command(
    'zoo stream SOURCE... [--model M] [--labels "a,b"] [--server URL]',
    stream,
    model_flags.MODEL,
    {
        "threshold": (float, "the probability at which an event starts (the model's own)"),
        "confirm": (int, "for how many steps in a row it must be reached (the model's own)"),
        "release": (int, "after how many low steps in a row an event ends (the model's own)"),
        "only": (list, "announce only this class; may be repeated"),
        "duration": (float, "read only this many seconds of each source"),
        "timeout": (float, "the seconds of silence after which a camera is offline (5)"),
        "format": (str, f"{', '.join(FORMATS)} (by the output's extension, else text)"),
        "output": (str, "write to this file, and not to standard output"),
        "summary": (bool, "at the end, give each source's time in each behaviour"),
        "overlay": (str, "write an MP4 copy of one file that shows each event while it lasts"),
    },
    *(model_flags.FONT, shared.BOXES, shared.PRECISION, shared.JSON),
)
