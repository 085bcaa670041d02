"""The workers of one training, and how they agree. A lone process is a team of one, and sends nothing."""

import contextlib
import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import safetensors.numpy
import tensorflow as tf

from zoo import hardware, storage
from zoo.errors import ZooError

# The 8-byte words in one message, which is well below gRPC's limit.
_MESSAGE = 2**23
# What collective operations raise once a peer has gone.
_LOST = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


class CommonError(ZooError):
    """An error that every worker raises at the same point, so that they can go on together."""


class Team:
    """Every worker must call the same methods in the same order.

    Attributes:
        replicas: the devices that share each batch, on all workers together.
        own: the numbers of this worker's replicas.
    """

    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        self.strategy = strategy or tf.distribute.get_strategy()
        self.replicas = self.strategy.num_replicas_in_sync
        numbers = self.strategy.experimental_local_results(self._on_replicas(lambda number: number))
        self.own = range(int(numbers[0]), int(numbers[-1]) + 1)
        self.workers, self.number = self.replicas // len(self.own), self.own[0] // len(self.own)
        self.is_chief = self.number == 0

    def describe(self, precision: str) -> str:
        if self.replicas == 1:
            return hardware.describe(precision)
        place = f", as worker {self.number + 1} of {self.workers}" * (self.workers > 1)
        return f"{self.replicas} devices{place}, here {hardware.describe(precision)}"

    def shares(self, batch_size: int) -> list[range]:
        """Each replica's places in a batch."""
        if batch_size < self.replicas:
            raise CommonError(
                f"A batch of {batch_size} cannot be shared among {self.replicas} devices. Raise --batch_size "
                "(the data must have as many clips, recordings or windows), or use fewer devices."
            )
        return split(range(batch_size), self.replicas)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Turn the loss of another worker into a user's error."""
        try:
            yield
        except _LOST as error:
            if self.workers == 1:
                raise
            raise ZooError(
                "Another worker has stopped or cannot be reached. Look at its messages, then run the same "
                "command again on every worker to go on from the last checkpoint."
            ) from error

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """A block that sends nothing. All wait at its end, and if it failed for one, it fails for all."""
        if self.workers == 1:
            yield
            return
        try:
            yield
        except ZooError as error:
            self._exchange(json.dumps(str(error)).encode())
            raise CommonError(str(error)) from error
        for number, message in enumerate(self._exchange(b"")):
            if message:
                raise CommonError(f"Worker {number + 1} of {self.workers} failed: {json.loads(message)}")

    def survives(self, error: ZooError) -> bool:
        """Whether the workers are still in step after this error."""
        return self.workers == 1 or isinstance(error, CommonError)

    def from_chief(self, work: Callable[[], Any]) -> Any:
        """Only the chief works. All get its result, which must suit JSON."""
        with self.together():
            result = work() if self.is_chief else None
        theirs = self.from_each(result)[0]
        return result if self.is_chief else theirs

    def from_each(self, value: Any) -> list[Any]:
        """Every worker's value, which must suit JSON."""
        if self.workers == 1:
            return [value]
        sent = json.dumps(value, default=lambda array: array.tolist()).encode()
        return [json.loads(each) for each in self._exchange(sent)]

    def require_same(self, **parts: Any) -> None:
        """Workers with different tasks would wait for each other forever, or train on a mixture."""
        if self.workers == 1:
            return
        chiefs, *others = self.from_each({part: storage.fingerprint(value) for part, value in parts.items()})
        for number, theirs in enumerate(others, start=2):
            if different := [part for part in chiefs if theirs.get(part) != chiefs[part]]:
                raise CommonError(
                    f"Worker {number} of {self.workers} differs from the chief in its "
                    f"{' and '.join(different)}. Run the same command on the same data on every worker."
                )

    def chiefs_arrays(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        if self.workers == 1:
            return arrays
        named = {str(number): np.asarray(array) for number, array in enumerate(arrays)}
        named = safetensors.numpy.load(
            self._exchange(safetensors.numpy.save(named) if self.is_chief else b"")[0]
        )
        return [named[str(number)] for number in range(len(named))]

    def _exchange(self, data: bytes) -> list[bytes]:
        """Every worker's bytes. Each fills its own part of a buffer of zeros, and the buffers are added."""
        sizes = self._add(len(data) * (np.arange(self.workers) == self.number).astype(np.int64))
        edges = [0, *np.cumsum(sizes).tolist()]
        words = np.zeros(-(-edges[-1] // 8), np.int64)
        buffer = words.view(np.uint8)
        buffer[edges[self.number] : edges[self.number + 1]] = np.frombuffer(data, np.uint8)
        for first in range(0, len(words), _MESSAGE):
            words[first : first + _MESSAGE] = self._add(words[first : first + _MESSAGE])
        return [buffer[first:last].tobytes() for first, last in pairwise(edges)]

    def _add(self, words: np.ndarray) -> np.ndarray:
        once = self._on_replicas(lambda number: tf.constant(words * (number == self.own[0])))
        return self.strategy.reduce("SUM", once, axis=None).numpy()

    def _on_replicas(self, value: Callable[[int], Any]) -> Any:
        return self.strategy.experimental_distribute_values_from_function(
            lambda context: value(context.replica_id_in_sync_group)
        )


def split(places: range, parts: int) -> list[range]:
    """Consecutive parts whose lengths differ by one at most."""
    return [places[len(places) * n // parts : len(places) * (n + 1) // parts] for n in range(parts)]
