"""Contestants in their own processes, which take turns so that all meet the same noise."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import psutil

ROOT = Path(__file__).parent.parent
# Idle threads spin for a moment after a job, and would slow the next contestant.
_SETTLE_SECONDS = 0.1
_MEMORY_EVERY_SECONDS = 0.1


class Failed(Exception):
    """A contestant's process ended badly."""


@dataclass
class Result:
    """`peak` is in bytes, and `value` is the last call's answer or the last command's output."""

    seconds: list[float] = field(default_factory=list)
    peak: int = 0
    value: Any = None


class Worker:
    """An object of a class such as `ours.inference:Model`, made once in a process of its own."""

    def __init__(self, python: str, kind: str, **options: Any) -> None:
        self._kind, self._log = kind, tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [python, "-m", "benchmarks.worker", f"benchmarks.{kind}", json.dumps(options, default=str)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            cwd=ROOT,
        )

    def call(self, method: str, *arguments: Any) -> Result:
        assert self._process.stdin and self._process.stdout
        time.sleep(_SETTLE_SECONDS)
        with contextlib.suppress(OSError):  # the missing answer reports a process that has ended
            print(json.dumps([method, *arguments], default=str), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise _failure(self._kind, self._log)
        seconds, value = json.loads(answer)
        return Result([seconds], _peak_memory(self._process.pid), value)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._process.communicate()
        self._log.close()


@contextlib.contextmanager
def closing(workers: Mapping[str, Worker]) -> Iterator[Mapping[str, Worker]]:
    try:
        yield workers
    finally:
        for worker in workers.values():
            worker.close()


def race(workers: Mapping[str, Worker], calls: Sequence[tuple], warm_up: int = 2) -> dict[str, Result]:
    """Each call is a method's name and its arguments. The first is also run `warm_up` times, untimed."""
    for worker in [*workers.values()] * warm_up:
        worker.call(*calls[0])
    return _gather((name, worker.call(*call)) for call in calls for name, worker in workers.items())


def race_commands(commands: Mapping[str, Sequence[Any]], rounds: int, warm_up: int = 1) -> dict[str, Result]:
    """The untimed runs bring each command's files into the system's cache."""
    for command in [*commands.values()] * warm_up:
        run(command)
    return _gather((name, run(command)) for _ in range(rounds) for name, command in commands.items())


def run(command: Sequence[Any], **environment: str) -> Result:
    """Time a process from its start to its end."""
    words, result, ended = [str(word) for word in command], Result(), threading.Event()

    def watch_memory(pid: int) -> None:
        while not ended.wait(_MEMORY_EVERY_SECONDS):
            result.peak = max(result.peak, _peak_memory(pid))

    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        with subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=log, text=True, cwd=ROOT, env=os.environ | environment
        ) as process:
            threading.Thread(target=watch_memory, args=(process.pid,), daemon=True).start()
            result.value = process.communicate()[0]
        result.seconds.append(time.perf_counter() - start)
        ended.set()
        if process.returncode:
            raise _failure(" ".join(words), log)
    return result


def _gather(turns: Iterable[tuple[str, Result]]) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for name, turn in turns:
        before = results.get(name, Result())
        results[name] = Result(before.seconds + turn.seconds, max(before.peak, turn.peak), turn.value)
    return results


def _peak_memory(pid: int) -> int:
    """The resident bytes of a process and its children. Linux and Windows keep each one's highest."""
    total = 0
    with contextlib.suppress(psutil.Error, OSError):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            if psutil.LINUX:
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                total += sum(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
            else:
                memory = process.memory_info()
                total += getattr(memory, "peak_wset", memory.rss)
    return total


def _failure(name: str, log: IO[str]) -> Failed:
    log.seek(0)
    return Failed(f"{name} failed:\n{''.join(log.readlines()[-15:])}")
