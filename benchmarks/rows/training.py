"""The rows on the parts of training."""

from benchmarks import tables
from benchmarks.bench import Bench
from benchmarks.contest import closing, race
from zoo import hardware

_NETWORKS = {"tsn": "TSN-R50, 8×224²", "r2plus1d": "R(2+1)D-18, 16×112²"}
_STATISTICS = {True: "frozen, as in fine-tuning", False: "learnt, as from random weights"}


def step(bench: Bench) -> None:
    targets = {"PyTorch": bench.target(2.5, 1.1), "tuned PyTorch": 1.1}
    cases = [(name, frozen) for name in _NETWORKS for frozen in _STATISTICS]
    for name, frozen in cases[::3] if bench.quick else cases:
        options = {"name": name, "frozen": frozen, "batch": bench.batch}
        workers = {
            "`zoo.train`": bench.ours("training:Step", **options),
            "`train_on_batch`": bench.ours("training:KerasStep", **options),
            "PyTorch": bench.peer("training:Step", **options),
            "tuned PyTorch": bench.peer("training:Step", **options, tuned=True),
        }
        with closing(workers):
            results = race(workers, [("step",)] * bench.rounds(5), warm_up=bench.rounds(2))
        title = (
            f"Training step, {_NETWORKS[name]}: a batch of {bench.batch}, AdamW on every weight, "
            f"batch-norm statistics {_STATISTICS[frozen]}:"
        )
        tables.comparison(title, results, targets)


def feeding(bench: Bench) -> None:
    videos = bench.data or bench.drawn(20 if bench.quick else 160, textured=True)
    records = bench.home / f"records-{videos.name}"
    files = [videos / name for name in bench.ask("convert", videos, records, bench.annotations)]
    (listing := bench.home / "training-files.txt").write_text("\n".join(map(str, files)), encoding="utf-8")
    peer = "decord + torchvision"
    workers = {
        "`zoo.dataset`": bench.ours("training:Input", records=records),
        peer: bench.peer("clips:Input", listing=listing, workers=hardware.cores()),
    }
    with closing(workers):
        for colour, what in [(0, "crops and flips"), (0.4, "crops, flips and colour jitter")]:
            results = race(workers, [("epoch", colour)] * bench.rounds(3), warm_up=1)
            title = f"Training input: an epoch of {len(files)} clips of 8×224², with {what}:"
            tables.comparison(title, results, {peer: 5}, clips=len(files))


def lstm(bench: Bench) -> None:
    sizes = {"features": {"rgb": 2048, "flow": 1024}, "units": 512, "classes": 21}
    options = {**sizes, "batch": 16, "window": 64, "chunks": 2000}
    workers = {
        "zoo": bench.ours("training:Lstm", **options),
        "PyTorch": bench.peer("training:Lstm", **options),
    }
    with closing(workers):
        for method, what in [
            ("step", "a training step of 16×64 chunks"),
            ("sequence", "2,000 chunks in order"),
        ]:
            results = race(workers, [(method,)] * bench.rounds(9))
            title = f"Two 512-unit LSTMs on 2,048 and 1,024 features, {what}:"
            tables.comparison(title, results, {"PyTorch": 1})
