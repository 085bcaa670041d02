"""The report: one HTML file with no script, which asks nothing of a network."""

import datetime
from pathlib import Path
from typing import Any

import jinja2

from zoo.card import CHUNK_SECONDS
from zoo.records.manifest import Records
from zoo.report import plots
from zoo.report.classes import class_rows, confusion
from zoo.report.curves import learning_curves
from zoo.report.examination import Examination, TimedDetails
from zoo.report.frame_attention import attended_clips, mean_attention
from zoo.report.mistakes import worst_mistakes
from zoo.report.pictures import Strip, read_strips
from zoo.report.projection import projection
from zoo.report.timelines import timelines
from zoo.report.verdicts import verdicts_of

MOST_PAIRS = 6
_OPENING = '<!doctype html><html lang="en" data-action-zoo-report>'


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING.encode()


def render(title: str, examination: Examination, records: Records, training: dict[str, Any] | None) -> str:
    card, details = examination.card, examination.details
    training = training if isinstance(training, dict) else {}  # `zoo.save` stores any metrics
    verdicts = verdicts_of(details)
    mistakes = worst_mistakes(examination, verdicts)
    twins = [
        [Strip.between(clip, 0, clip.duration) for clip in pair]
        for pair in examination.near_duplicates[:MOST_PAIRS]
    ]
    stretches, attention, attended = [], None, []
    if isinstance(details, TimedDetails):
        stretches = timelines(examination, details, verdicts)
    elif details.attention is not None:
        attention = mean_attention(details.attention)
        attended = attended_clips(examination, details.attention, verdicts)
    strips = [*(each.strip for each in mistakes), *(each.strip for each in attended)]
    strips += [strip for pair in twins for strip in pair]
    body = (
        _templates()
        .get_template("page.html")
        .render(
            title=title,
            written=datetime.datetime.now(),
            card=card,
            records=records,
            timed=isinstance(details, TimedDetails),
            metrics=examination.metrics,
            training=training,
            twins=twins,
            more_twins=examination.near_duplicates[MOST_PAIRS:],
            rows=class_rows(card.classes, verdicts, examination.metrics),
            confusion=confusion(card.classes, verdicts),
            wrong=int(verdicts.wrong.sum()),
            judged=int(verdicts.known.sum()),
            mistakes=mistakes,
            timelines=stretches,
            attention=attention,
            attended=attended,
            projection=projection(card.classes, details, verdicts),
            stages=learning_curves(training),
            pictures=read_strips([] if records.features else strips),
        )
    )
    return f"{_OPENING}\n{body}\n</html>\n"


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("zoo.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(SIDE=plots.SIDE, CHUNK_SECONDS=CHUNK_SECONDS)
    environment.filters.update(percent=_percent, clock=plots.clock)
    return environment


def _percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"
