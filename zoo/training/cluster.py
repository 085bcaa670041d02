"""Choosing the `tf.distribute` strategy, from the visible GPUs and `TF_CONFIG`."""

import functools
import json
import os
import re
import signal
import threading
from typing import Any

import tensorflow as tf

from zoo.errors import ZooError, some
from zoo.progress import log

_JOBS = ("chief", "worker")
_EXAMPLE = '{"cluster": {"worker": ["one:2222", "two:2222"]}, "task": {"type": "worker", "index": 0}}'
_SUPPORTED = (tf.distribute.MirroredStrategy, tf.distribute.MultiWorkerMirroredStrategy)


def choose_strategy(given: tf.distribute.Strategy | None) -> tf.distribute.Strategy:
    """The user's own, else that of the cluster, else every GPU, else TensorFlow's default."""
    if tf.distribute.has_strategy():
        raise ZooError("The zoo enters the strategy itself. Leave its scope, and pass it as strategy=.")
    if given is not None:
        if not isinstance(given, _SUPPORTED) and given is not tf.distribute.get_strategy():
            raise ZooError(
                f"strategy is a {type(given).__name__}. Give a tf.distribute.MirroredStrategy or a "
                "MultiWorkerMirroredStrategy, or tf.distribute.get_strategy() for one device."
            )
        return given
    if len(addresses := configured_workers()) > 1:
        return _join(addresses)
    if len(gpus := tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy([gpu.name for gpu in gpus])
    return tf.distribute.get_strategy()


def configured_workers() -> tuple[str, ...]:
    """The addresses in `TF_CONFIG`, with the chief's first."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG", "").strip() or "{}")
    except ValueError as error:
        raise _malformed(f"is not JSON ({error})") from error
    if config == {}:
        return ()
    cluster = config.get("cluster") if isinstance(config, dict) else None
    if not (isinstance(cluster, dict) and all(isinstance(each, list) for each in cluster.values())):
        raise _malformed("has no cluster that lists each job's addresses")
    if others := cluster.keys() - _JOBS:
        raise _malformed(f"has the job {min(others)!r}, but training takes only a chief and workers")
    if len(cluster.get("chief", ())) > 1:
        raise _malformed("has several chiefs")
    addresses = tuple(address for job in _JOBS for address in cluster.get(job, ()))
    for address in addresses:
        found = re.fullmatch(r"[^\s/]+:([0-9]{1,5})", str(address))
        if not (found and 0 < int(found[1]) < 2**16):
            raise _malformed(f"has the address {address!r}, which is not HOST:PORT")
        if addresses.count(address) > 1:
            raise _malformed(f"has the address {address} twice")
    if not _is_in(config.get("task"), cluster):
        raise _malformed(f"has the task {json.dumps(config.get('task'))}, which is not in its cluster")
    return addresses


def _is_in(task: Any, cluster: dict[str, list]) -> bool:
    if not (isinstance(task, dict) and task.get("type") in _JOBS and type(task.get("index")) is int):
        return False
    return 0 <= task["index"] < len(cluster.get(task["type"], ()))


def _malformed(fault: str) -> ZooError:
    return ZooError(f"TF_CONFIG {fault}. Unset it to train alone, or write it as {_EXAMPLE}.")


@functools.cache  # a process can join only once
def _join(addresses: tuple[str, ...]) -> tf.distribute.Strategy:
    log.info(f"Waiting for all {len(addresses)} workers to start: {some(addresses)}.")
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError as error:
        raise ZooError(
            "TF_CONFIG names a cluster, which must be joined before TensorFlow computes anything. Make a "
            "tf.distribute.MultiWorkerMirroredStrategy first in your program, and pass it as strategy=."
        ) from error
    except tf.errors.OpError as error:
        raise ZooError(
            f"Cannot join the cluster in TF_CONFIG: {error.message.splitlines()[0].rstrip('.')}. Check that "
            "this worker's port is free, that each worker has its own task, and that they reach each other."
        ) from error
    finally:
        # TensorFlow takes SIGTERM for a notice and trains on, so that `kill` would do nothing.
        if on_termination is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)
