"""The rows that go from raw videos to a model. They download ImageNet weights."""

import json
import tempfile
from pathlib import Path

from benchmarks import tables
from benchmarks.bench import ZOO, Bench
from benchmarks.contest import Result, run

_GOAL, _MOST_EPOCHS = 0.63, 10


def scaling(bench: Bench) -> None:
    bench.ask("fetch", "RESNET18")
    few = 20 if bench.quick else 100
    measured = {number: _convert_and_train(bench.drawn(number)) for number in (few, 10 * few)}
    totals = [sum(map(tables.median, results)) for results in measured.values()]
    rows = []
    for (number, results), total in zip(measured.items(), totals, strict=True):
        cells = [f"{tables.duration(tables.median(each))}, {tables.memory(each.peak)}" for each in results]
        ratio = total / totals[0]
        verdict = tables.verdict("at most 11×", ratio <= 11) if number > few else ""
        rows.append([f"{number:,}", *cells, tables.duration(total), f"{ratio:.2f}×", verdict])
    title = "Time and peak memory on drawn videos, for `tsn` with ResNet-18 at 8×112²:"
    tables.table(title, ["Videos", "`zoo convert`", "`zoo train`", "Both", "Ratio", "Target"], rows)


def accuracy(bench: Bench) -> None:
    weights = bench.ask("fetch", "RESNET50")
    with tempfile.TemporaryDirectory() as home:
        command = [ZOO, "train", bench.data, "--annotations", bench.annotations, "--model", "tsn", "--json"]
        ours = run(command, ZOO_HOME=home)
    limits = ["--epochs", 1, "--steps", 2] if bench.quick else ["--epochs", _MOST_EPOCHS]
    script = [bench.peers, "-m", "benchmarks.peers.finetune", bench.data, bench.annotations]
    peer = run([*script, "--weights", weights, "--goal", _GOAL, *limits])
    top1, last = json.loads(ours.value.splitlines()[-1])["top1"], json.loads(peer.value.splitlines()[-1])
    name = f"PyTorch, fine-tuned for {last['epoch']} of at most {limits[1]} epochs"
    tables.comparison("Raw videos to a TSN-R50:", {"`zoo train`": ours, name: peer}, {name: 10})
    verdict = tables.at_least(100 * top1, 100 * _GOAL, "%")
    print(f"\nTop-1 is {top1:.1%} for the zoo (target {verdict}), and {last['top1']:.1%} for PyTorch.")


def _convert_and_train(videos: Path) -> list[Result]:
    with tempfile.TemporaryDirectory() as home:
        records = Path(home, "records")
        train = [ZOO, "train", records, "--model", "tsn", "--backbone", "resnet18", "--size", 112]
        return [run(command, ZOO_HOME=home) for command in ([ZOO, "convert", videos, records], train)]
