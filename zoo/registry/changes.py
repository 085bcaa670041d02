"""Adding, promoting and removing versions."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import ZooError
from zoo.registry import on_store, served
from zoo.registry.lookup import STATE, Version, check_name, find, numbers_in, read_state, root, versions


def add(name: str, write: Callable[[Path], None]) -> Version:
    """Let `write` fill a new folder, then give it the next number."""
    check_name(name)
    folder = root() / name
    with storage.writing(folder):
        if isinstance(folder, Path):
            with storage.scratch(folder.parent) as draft:
                write(draft)
                with _changing(name) as state:
                    number = state["last"] = _last_number(name) + 1
                draft.rename(folder / str(number))
        else:
            with tempfile.TemporaryDirectory() as temporary:
                write(draft := Path(temporary, "version"))
                number = on_store.claim(folder, after=_last_number(name))
                on_store.upload(draft, folder / str(number))
    served.refresh()
    return Version(name, number, folder / str(number))


def promote(reference: str) -> Version:
    """Make a version the one that its bare name means. A bare name promotes its newest."""
    version = _named_versions(reference)[-1]
    with _changing(version.name) as state:
        state["promoted"] = version.number
    served.refresh()
    return version


def remove(reference: str) -> list[Version]:
    """Delete one version, or all those of a bare name. Their numbers stay used."""
    doomed = _named_versions(reference)
    name = doomed[0].name
    with _changing(name) as state:
        known = versions(name)
        if len(doomed) < len(known) and state["promoted"] == doomed[0].number:
            raise ZooError(f"{doomed[0]} is the promoted version. Promote another one first.")
        state["last"] = _last_number(name)
        if len(doomed) == len(known):
            state["promoted"] = None
    for version in doomed:
        if isinstance(version.path, Path):
            storage.discard(version.path)
        else:
            on_store.delete(version.path)
    served.refresh()
    return doomed


def _named_versions(reference: str) -> list[Version]:
    version = find(reference)
    if version.number is None:
        raise ZooError(f"{reference} is a path. Name a registered version, such as gym:3.")
    return [version] if reference.partition(":")[2] else versions(version.name)


def _last_number(name: str) -> int:
    """Versions may have been copied in by hand, so the folders count too."""
    return max([read_state(name)["last"], *numbers_in(name)])


@contextlib.contextmanager
def _changing(name: str) -> Iterator[dict[str, Any]]:
    path = root() / name / STATE
    with storage.exclusive(path):
        state = read_state(name)
        yield state
        storage.write_json(path, state)
