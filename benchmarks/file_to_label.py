"""Time video file to label: TSN-R50 beside decord with torchvision, and a student beside its teacher.

Each contestant lives in its own process. They take turns on each file, so both meet the same noise.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import time
from pathlib import Path

from zoo import hardware, video

WORKERS = Path(__file__).with_name("workers.py")
# Idle threads spin for a moment after a job, and would slow the next contestant.
SETTLE_SECONDS = 0.1


def ask(worker: subprocess.Popen[str], path: Path) -> float:
    assert worker.stdin and worker.stdout
    time.sleep(SETTLE_SECONDS)
    print(path, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help="video files, or folders of them")
    parser.add_argument("--peers", required=True, help="a Python that has benchmarks/requirements.txt")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    found = [path for given in arguments.videos for path in (given, *sorted(given.rglob("*")))]
    files = [path for path in found if video.is_video_file(path)]
    kind = "with" if hardware.cpu_has_bfloat16() else "without"
    print(f"{len(files)} files, {arguments.rounds} rounds, {hardware.cores()} cores {kind} bfloat16")
    race({"tsn": sys.executable, "decord+torchvision": arguments.peers}, files * arguments.rounds)
    race(dict.fromkeys(("mdn-small", "i3d", "i3d@16"), sys.executable), files * arguments.rounds)


def race(pythons: dict[str, str], files: list[Path]) -> None:
    """Print each contestant's time, and its ratio to the first one's."""
    times: dict[str, list[float]] = {name: [] for name in pythons}
    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = {
            name: stack.enter_context(subprocess.Popen([python, WORKERS, name], **pipes))
            for name, python in pythons.items()
        }
        for worker in [*workers.values()] * 3:
            ask(worker, files[0])
        for path in files:
            for name, worker in workers.items():
                times[name].append(1000 * ask(worker, path))
    for name, taken in times.items():
        low, median, high = statistics.quantiles(taken, n=4)
        ratio = median / statistics.median(next(iter(times.values())))
        print(f"{name:<22} median {median:6.1f} ms (quartiles {low:.1f} to {high:.1f})  {ratio:.2f}×")


if __name__ == "__main__":
    main()
