"""Results, for people and for programs."""

import json
from collections.abc import Sequence
from typing import Any


def print_json(data: Any) -> None:
    print(json.dumps(data), flush=True)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_scores(model: str, metrics: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"model": model, **metrics})
        return
    where = "" if metrics["split"] == "all" else f"{metrics['split']} "
    print(f"{model}: {headline(metrics)} on {metrics['videos']} {where}videos")
    print_table([(f"  {name}", f"{score:6.1%}") for name, score in metrics["per_class"].items()])
    if "top1_views" in metrics:
        print(
            f"With the views of each of {metrics['recordings']} recordings fused: {metrics['top1_views']:.1%}"
        )
    if "top1_first_stage" in metrics:
        print(f"The first stage alone: {metrics['top1_first_stage']:.1%}")
    if "promoted" in metrics:
        verdict = f"Promoted {model}" if metrics["promoted"] else f"{model} is registered, but not in use"
        print(f"{metrics['in_use']}, which was in use, has {metrics['in_use_top1']:.1%}. {verdict}.")
    if "events" in metrics:
        print(
            f"Found {_shown(metrics['events_found'], '.1%')} of {metrics['events']} events, with a median "
            f"delay of {_shown(metrics['delay'], '.2f')} s and "
            f"{_shown(metrics['false_alarms_per_hour'], '.1f')} false alarms an hour."
        )


def headline(metrics: dict[str, Any]) -> str:
    if "map" in metrics:
        return f"mAP {_shown(metrics['map'], '.1%')}, mcAP {_shown(metrics['mcap'], '.1%')}"
    return f"top-1 {metrics['top1']:.1%}" if "top1" in metrics else "-"


def _shown(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
