"""Events as lines of text, JSON, CSV or WebVTT."""

import csv
import html
import io
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from zoo.inference.events import Event


def text(events: Iterable[Event]) -> Iterator[str]:
    for event in events:
        line = f"{event.time or _clock(event.end or event.start)}  {event.source}  {event.type}"
        if event.label is not None:
            line += f"  {event.label} {event.score:.0%}"
        if event.end is not None:
            line += f"  lasted {event.end - event.start:.2f} s"
        yield line + "\n"


def json_lines(events: Iterable[Event]) -> Iterator[str]:
    for event in events:
        fields = _fields(event)
        if event.time is None:
            del fields["time"]
        yield json.dumps(fields) + "\n"


def table(events: Iterable[Event]) -> Iterator[str]:
    yield _row(Event._fields)
    for event in events:
        yield _row(_fields(event).values())


def subtitles(events: Iterable[Event]) -> Iterator[str]:
    """Cues must be in order of start, so each waits for the events that started before it to end."""
    yield "WEBVTT\n"
    started: deque[tuple[str | None, float]] = deque()
    ends: dict[tuple[str | None, float], float] = {}
    for event in events:
        if event.type == "start":
            started.append((event.label, event.start))
        elif event.end is not None:
            ends[event.label, event.start] = event.end
        while started and started[0] in ends:
            label, start = started.popleft()
            words = html.escape(" ".join(str(label).split()), quote=False)
            yield f"\n{_clock(start)} --> {_clock(ends.pop((label, start)))}\n{words}\n"


FORMATS: dict[str, Callable[[Iterable[Event]], Iterator[str]]] = {
    "text": text,
    "json": json_lines,
    "csv": table,
    "vtt": subtitles,
}
EXTENSIONS = {".txt": "text", ".json": "json", ".jsonl": "json", ".csv": "csv", ".vtt": "vtt"}


def _fields(event: Event) -> dict[str, Any]:
    return {
        name: round(each, 4) if isinstance(each, float) else each for name, each in event._asdict().items()
    }


def _row(cells: Iterable[object]) -> str:
    def inert(cell: object) -> object:
        """A spreadsheet would run it as a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    line = io.StringIO()
    csv.writer(line).writerow(map(inert, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
