"""Jobs in processes of their own, which are killed, or whose disk fills, at a chosen file operation.

Each is forked from a server that has imported TensorFlow, so that it starts at once.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, NamedTuple

import keras
import pytest

import tests.toys  # noqa: F401
import zoo
from zoo.features.extraction import CentreFeatures
from zoo.training import checkpoint

forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can fork after importing TensorFlow")
_PRELOADED = [__name__, "zoo.api", "zoo.training.train", "zoo.deployment.exporting", "zoo.exporters.litert"]
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir")


class Fault(NamedTuple):
    """`kill` strikes between two operations, `tear` in the middle of a write, and `fill` fails each write."""

    kind: str
    operation: int


class Ending(NamedTuple):
    """`how` is `done`, `killed`, `refused` (a user's error) or `crashed`."""

    how: str
    result: Any = None
    operations: int = 0


def start(job, folder, *arguments, fault=None):
    """Run `job` in `folder`, which holds its `$ZOO_HOME` too. Gives a function that waits for its ending."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(job, folder, arguments, fault, sender), daemon=True)
    process.start()
    sender.close()

    def wait():
        try:
            assert receiver.poll(300), "the job hangs"
            return receiver.recv()
        except EOFError:
            process.join()
            planned = process.exitcode in (-signal.SIGKILL, -signal.SIGXFSZ)
            return Ending("killed" if planned else "crashed", process.exitcode)
        finally:
            process.kill()
            process.join()

    return wait


def run(job, folder, *arguments, fault=None):
    return start(job, folder, *arguments, fault=fault)()


def _work(job, folder, arguments, fault, sender):
    (folder / "temporary").mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ["ZOO_HOME"], tempfile.tempdir = str(folder / "home"), str(folder / "temporary")
    sys.dont_write_bytecode = True
    for stream in (1, 2):  # pytest's are files, which a full disk would stop too
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    if fault and fault.kind == "tear":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Python ignores it, and so the write fails
    operations = []

    def count(event, given):
        changes = event in _CHANGES or (event == "open" and given[2] & (os.O_WRONLY | os.O_RDWR))
        if changes and not (event == "os.mkdir" and Path(given[0]).exists()):
            operations.append(event)
            if fault and len(operations) == fault.operation:
                _strike(fault.kind)

    sys.addaudithook(count)
    try:
        ending = Ending("done", job(*arguments), len(operations))
    except zoo.ZooError as error:
        ending = Ending("refused", str(error))
    except Exception:
        ending = Ending("crashed", traceback.format_exc())
    sender.send(ending)


def _strike(kind):
    import resource

    if kind == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (60, 60))


def convert(videos, quality=90):
    zoo.convert(videos, "out", quality=quality)


def cache(records):
    keras.utils.set_random_seed(0)
    model = zoo.build("toy-frozen", records.classes, precision="float32")
    CentreFeatures(model, "features").compute(records.index[:8])


def train(records):
    checkpoint._OVERHEAD = float("inf")
    zoo.train(records, "toy", "gym", epochs=2, precision="float32")


def export(version, name):
    zoo.export(version, name)


def add_versions(count):
    def write(folder):
        folder.mkdir()
        (folder / "owner").write_text(str(os.getpid()))

    return os.getpid(), [zoo.registry.add("gym", write).number for _ in range(count)]
