"""Events as lines of text, JSON, CSV or WebVTT."""

import csv
import html
import io
import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from zoo.inference.events import Event
from zoo.inference.summary import Behaviour, Summary

# Where a spreadsheet would start a formula. Depending on its language, it splits cells at more than commas.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")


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


def summary_text(summary: Summary) -> str:
    rows = [
        (each.label, each.seconds, f"{each.share:6.1%}  {each.events} event{'s' * (each.events != 1)}")
        for each in summary.behaviours
    ]
    rows.append(("(no behaviour)", summary.idle, f"{summary.idle / (summary.watched or 1):6.1%}"))
    if summary.offline:
        rows.append(("(offline)", summary.offline, ""))
    width = max(len(name) for name, *_ in rows)
    lines = [f"  {name:{width}}  {seconds:9.2f} s  {rest}".rstrip() for name, seconds, rest in rows]
    return "\n".join([f"{summary.source}: watched for {summary.watched:.2f} s", *lines, ""])


def summary_json(summary: Summary) -> str:
    return json.dumps({**_fields(summary), "behaviours": list(map(_fields, summary.behaviours))}) + "\n"


# The other formats have no place for a summary.
SUMMARIES: dict[str, Callable[[Summary], str]] = {"text": summary_text, "json": summary_json}
FORMATS: dict[str, Callable[[Iterable[Event]], Iterator[str]]] = {
    "text": text,
    "json": json_lines,
    "csv": table,
    "vtt": subtitles,
}
EXTENSIONS = {".txt": "text", ".json": "json", ".jsonl": "json", ".csv": "csv", ".vtt": "vtt"}


def _fields(event: Event | Summary | Behaviour) -> dict[str, Any]:
    return {
        name: round(each, 4) if isinstance(each, float) else each for name, each in event._asdict().items()
    }


def _row(cells: Iterable[object]) -> str:
    def inert(cell: object) -> object:
        return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    line = io.StringIO()
    csv.writer(line).writerow(map(inert, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
