"""Taking turns with other runs."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from zoo.storage.drafts import sweep
from zoo.storage.places import Place, filling, fingerprint, home, writing


@contextlib.contextmanager
def exclusive(target: Place) -> Iterator[None]:
    """Wait until no other run is working on `target`. For a URL, that means runs on this machine."""
    beside = target if isinstance(target, Path) else home() / "locks" / fingerprint(str(target))
    file = beside.with_name(f".{beside.name}.lock")
    with contextlib.ExitStack() as held:
        with writing(target):
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                _acquire(file, 2, held)
            except Timeout:
                logging.getLogger("zoo").info(f"Waiting for another run that is working on {target}.")
                _acquire(file, -1, held)
        sweep(file.parent)
        with filling(target):  # whichever library does the work
            yield


def _acquire(file: Path, timeout: float, held: contextlib.ExitStack) -> None:
    """Each holder deletes the file as it leaves, so a lock counts only if its file still has the name."""
    if sys.platform == "win32":  # where filelock deletes it, and an open file cannot be deleted
        held.enter_context(FileLock(file).acquire(timeout))
        return
    while True:
        with contextlib.ExitStack() as attempt:
            witness = os.open(file, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            attempt.callback(os.close, witness)
            attempt.enter_context(FileLock(file).acquire(timeout))
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(witness), file.stat()):
                    attempt.callback(_delete, file)
                    held.push(attempt.pop_all())
                    return


def _delete(file: Path) -> None:
    with contextlib.suppress(OSError):  # its folder was cleared, or it is another user's
        file.unlink()
