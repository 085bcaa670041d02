"""Running generators in threads, as one generator."""

import contextlib
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
# It should end soon after the event is set.
Job = Callable[[threading.Event], Generator[Item, None, None]]
_POLL = 0.1  # an untimed wait would not notice Ctrl-C on Windows
_FINISHED = object()


def merge(
    pools: Sequence[tuple[Iterable[Job[Item]], int]], capacity: int, stop: threading.Event | None = None
) -> Generator[Item, None, None]:
    """What jobs yield, as it comes. Each pool is some jobs, and how many of them run at once.

    Jobs pause while `capacity` items wait. After `stop`, what they still yield is passed on. A job's
    error, or closing this generator, ends them all.
    """
    results: queue.Queue[Any] = queue.Queue(capacity)
    ending, abandoned = threading.Event(), threading.Event()

    def send(result: object) -> None:
        while not abandoned.is_set():
            with contextlib.suppress(queue.Full):
                return results.put(result, timeout=_POLL)
        return None

    def work(jobs: deque[Job[Item]]) -> None:
        try:
            while not ending.is_set():
                try:
                    job = jobs.popleft()
                except IndexError:
                    break
                for item in job(ending):
                    send(item)
        except BaseException as error:
            send(error)
        send(_FINISHED)

    threads = []
    for jobs, at_once in pools:
        waiting = deque(jobs)
        for _ in range(min(at_once, len(waiting))):
            threads.append(threading.Thread(target=work, args=[waiting], name="zoo-stream", daemon=True))
    for thread in threads:
        thread.start()
    try:
        running = len(threads)
        while running:
            if stop and stop.is_set():
                ending.set()
            try:
                result = results.get(timeout=_POLL)
            except queue.Empty:
                continue
            if result is _FINISHED:
                running -= 1
            elif isinstance(result, BaseException):
                raise result
            else:
                yield result
    finally:
        ending.set()
        abandoned.set()
        if not sys.is_finalizing():  # by then the threads are frozen
            for thread in threads:
                thread.join()
