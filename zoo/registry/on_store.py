"""Versions on an object store, which has no locks and cannot rename a folder."""

import random
import time
import uuid
from pathlib import Path

from zoo import storage
from zoo.registry.lookup import CARD, GRAPH
from zoo.remote import Url


def claim(folder: Url, after: int) -> int:
    """A number that no other machine has, or ever will.

    Each leaves a mark and then lists the marks. Of two that want one number, the later sees both.
    """
    claims, me = folder / ".claims", uuid.uuid4().hex
    number = after + 1
    while True:
        (claims / f"{number}-{me}").write_bytes(b"claimed")
        taken = [int(mark.name.partition("-")[0]) for mark in claims.iterdir()]
        if taken.count(number) == 1:
            return number
        time.sleep(random.SystemRandom().uniform(0, 0.2))  # so that two rivals do not collide again
        number = max(int(mark.name.partition("-")[0]) for mark in claims.iterdir()) + 1


def upload(draft: Path, version: Url) -> None:
    """Every reader finds it whole or not at all.

    TF Serving takes any folder that it sees, so the graph, which holds the weights, goes first.
    The zoo looks for the card, which goes last.
    """
    for name in sorted(storage.files_in(draft), key=lambda name: (name != GRAPH, name == CARD, name)):
        (version / name).upload(draft / name)


def delete(version: Url) -> None:
    for name in sorted(storage.files_in(version), key=lambda name: (name != CARD, name == GRAPH)):
        (version / name).remove()
    version.remove()
