"""Results as Markdown."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from benchmarks.contest import Result

TIMING = ("Median", "Quartiles", "Peak memory")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    print(f"\n{title}\n", *lines, sep="\n", flush=True)


def comparison(
    title: str, results: Mapping[str, Result], targets: Mapping[str, float], clips: int = 0
) -> None:
    """Each contestant's time as a multiple of the first one's, and its rate if a call reads `clips`."""
    ours = median(next(iter(results.values())))
    rows = []
    for name, result in results.items():
        ratio = median(result) / ours
        rate = [f"{clips / median(result):.0f}"] if clips else []
        rows.append([name, *timing(result), *rate, f"{ratio:.2f}×", at_least(ratio, targets.get(name))])
    table(title, ["Contestant", *TIMING, *(["Clips a second"] if clips else []), "Ratio", "Target"], rows)


def median(result: Result) -> float:
    return float(np.median(result.seconds))


def timing(result: Result) -> list[str]:
    low, high = np.percentile(result.seconds, [25, 75])
    spread = f"{duration(low)} to {duration(high)}" if len(result.seconds) > 1 else "one run"
    return [duration(median(result)), spread, memory(result.peak)]


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.{1 if seconds < 0.1 else 0}f} ms"
    return f"{seconds:.{2 if seconds < 10 else 1}f} s"


def memory(size: int) -> str:
    """A command may end before its memory is first read."""
    return f"{size / 1e6:,.0f} MB" if size else "not seen"


def at_least(value: float, target: float | None, unit: str = "×") -> str:
    return "" if target is None else verdict(f"{target:g}{unit}", value >= target)


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"
