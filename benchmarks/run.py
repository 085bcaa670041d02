"""Time the zoo beside its peers, and print the results as Markdown.

    python -m benchmarks.run --peers .venv-peers/bin/python [VIDEO...] [--rows label cold]

Each contestant has its own process, and they take turns on the same files. Weights are random, which
costs the same time, except where a row trains from raw videos. A ratio is a contestant's median time over
the first one's. Peak memory is resident memory, summed over a contestant's processes, so pages that
they share count more than once.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.contest import ROOT, Failed, run
from benchmarks.rows import commands, inference, learning, training
from zoo import hardware

ROWS = {
    "label": inference.label,
    "forward": inference.forward,
    "step": training.step,
    "input": training.feeding,
    "lstm": training.lstm,
    "cold": commands.cold,
    "stream": commands.stream,
    "memory": commands.memory,
    "scaling": learning.scaling,
    "accuracy": learning.accuracy,
}
_TORCH_VERSION = "from importlib.metadata import version; print(version('torch'))"


def parse() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("videos", nargs="*", type=path, help="short videos, or folders of them (drawn clips)")
    add("--peers", required=True, type=path, help="a Python that has benchmarks/requirements.txt")
    add("--rows", nargs="+", choices=ROWS, help="the rows to run (all; accuracy only with --data)")
    add("--data", type=path, help="UCF101's videos, or some of its classes, for input and accuracy")
    add("--annotations", type=path, help="the folder of UCF101's official lists")
    add("--batch", type=int, default=2, help="clips in a training step (2)")
    add("--cache", type=path, default=ROOT / "build" / "bench", help="where made videos stay (build/bench)")
    add("--home", type=path, help="keep built versions here, and reuse them (a temporary folder)")
    add("--quick", action="store_true", help="only check that the rows run")
    options = parser.parse_args()
    options.rows = options.rows or [name for name in ROWS if options.data or name != "accuracy"]
    if bool(options.data) != bool(options.annotations) or ("accuracy" in options.rows and not options.data):
        parser.error("--data and --annotations go together, and the accuracy row needs them.")
    for given in filter(None, (options.peers, options.data, options.annotations, *options.videos)):
        if not given.exists():
            parser.error(f"{given} does not exist.")
    return options


def describe_machine(peers: str) -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return (
        f"{next(names, platform.processor())}, {hardware.cores()} cores, "
        f"{'with' if hardware.cpu_has_bfloat16() else 'without'} bfloat16. "
        f"TensorFlow {metadata.version('tensorflow')}, Keras {metadata.version('keras')}, "
        f"PyTorch {run([peers, '-c', _TORCH_VERSION]).value.strip()}."
    )


def main() -> None:
    options = vars(parse())
    rows, failed = options.pop("rows"), []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(**options | {"peers": str(options["peers"]), "home": options["home"] or Path(scratch)})
        for folder in (bench.cache, bench.home):
            folder.mkdir(parents=True, exist_ok=True)
        os.environ |= {"ZOO_HOME": str(bench.home), "CUDA_VISIBLE_DEVICES": "-1"}
        print(describe_machine(bench.peers), flush=True)
        for name in rows:
            start = time.perf_counter()
            try:
                ROWS[name](bench)
            except Failed as error:  # the other rows are still worth having
                failed.append(name)
                print(error, file=sys.stderr)
            print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    if failed:
        sys.exit(f"These rows failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
