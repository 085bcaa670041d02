"""Adding, promoting and removing versions."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import ZooError
from zoo.progress import log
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
            with storage.temporary() as temporary:
                write(draft := temporary / "version")
                number = on_store.claim(folder, after=_last_number(name))
                on_store.upload(draft, folder / str(number))
    try:
        served.refresh()
    except ZooError as error:
        log.warning(f"{name}:{number} is registered, but a running server will not hear of it. {error}")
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
    doomed = _cut_uploads(reference) or _named_versions(reference)
    name = doomed[0].name
    with _changing(name) as state:
        remain = set(versions(name)) - set(doomed)
        if remain and state["promoted"] == doomed[0].number:
            raise ZooError(f"{doomed[0]} is the promoted version. Promote another one first.")
        state["last"] = _last_number(name)
        if not remain:
            state["promoted"] = None
    served.refresh(leaving=doomed)
    for version in doomed:
        if isinstance(version.path, Path):
            storage.discard(version.path)
        else:
            on_store.delete(version.path)
    return doomed


def _named_versions(reference: str) -> list[Version]:
    version = find(reference)
    if version.number is None:
        raise ZooError(f"{reference} is a path. Name a registered version, such as gym:3.")
    return [version] if reference.partition(":")[2] else versions(version.name)


def _cut_uploads(reference: str) -> list[Version]:
    """A killed upload leaves a folder with no card, which a server would go on loading."""
    name, _, wanted = reference.partition(":")
    cut = set(numbers_in(name)) - {version.number for version in versions(name)}
    return [Version(name, number, root() / name / wanted) for number in cut if str(number) == wanted]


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
