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
    print(f"{model}: {headline(metrics)} on {metrics['videos']} {where}videos{_main_interval(metrics)}")
    intervals = metrics.get("per_class_intervals", {})
    print_table(
        [
            (f"  {name}", f"{score:6.1%}", _bounds(intervals.get(name)))
            for name, score in metrics["per_class"].items()
        ]
    )
    if "top1_views" in metrics:
        fused = _accuracy(metrics, "top1_views")
        print(f"With the views of each of {metrics['recordings']} recordings fused: {fused}")
    if "top1_first_stage" in metrics:
        print(f"The first stage alone: {_accuracy(metrics, 'top1_first_stage')}")
    if metrics.get("unsure") and metrics.get("top1_when_sure") is not None:
        print(f"Unsure of {metrics['unsure']:.1%}. On the rest: {_accuracy(metrics, 'top1_when_sure')}")
    if "promoted" in metrics:
        verdict = f"Promoted {model}" if metrics["promoted"] else f"{model} is registered, but not in use"
        print(f"{metrics['in_use']}, which was in use, has {metrics['in_use_top1']:.1%}. {verdict}.")
    if "events" in metrics:
        print(
            f"Found {_shown(metrics['events_found'], '.1%')} of {metrics['events']} events, with a median "
            f"delay of {_shown(metrics['delay'], '.2f')} s and "
            f"{_shown(metrics['false_alarms_per_hour'], '.1f')} false alarms an hour."
        )
    if "report" in metrics:
        print(f"Report: {metrics['report']}")


def headline(metrics: dict[str, Any]) -> str:
    if "map" in metrics:
        return f"mAP {_shown(metrics['map'], '.1%')}, mcAP {_shown(metrics['mcap'], '.1%')}"
    return f"top-1 {metrics['top1']:.1%}" if "top1" in metrics else "-"


def _main_interval(metrics: dict[str, Any]) -> str:
    bounds = metrics.get("map_interval" if "map" in metrics else "top1_interval")
    return _bounds(bounds, f" (95% interval{' of mAP' * ('map' in metrics)}: ")


def _accuracy(metrics: dict[str, Any], name: str) -> str:
    return f"{metrics[name]:.1%}{_bounds(metrics.get(f'{name}_interval'), ' (')}"


def _bounds(bounds: Sequence[float] | None, opening: str = "(") -> str:
    return f"{opening}{bounds[0]:.1%} to {bounds[1]:.1%})" if bounds else ""


def _shown(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
