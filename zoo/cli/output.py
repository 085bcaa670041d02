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
    print(f"{model}: top-1 {metrics['top1']:.1%} on {metrics['videos']} {where}videos")
    print_table([(f"  {name}", f"{score:6.1%}") for name, score in metrics["per_class"].items()])
