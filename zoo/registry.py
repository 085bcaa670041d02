"""Numbered versions of models on disk, laid out as TF Serving reads them.

$ZOO_HOME/registry/NAME/state.json    the last number given out, and the promoted version
$ZOO_HOME/registry/NAME/3/            a SavedModel, with the card, weights and metrics beside it
"""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.card import ModelCard
from zoo.errors import ZooError, some

CARD = "card.json"
WEIGHTS = "model.weights.h5"
METRICS = "metrics.json"
LEARNT_FROM = "learnt_from.json"
_STATE = "state.json"
_NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w(?:[\w.-]{0,62}\w)?")  # Windows' devices


@dataclass(frozen=True)
class Version:
    """A saved model. `number` is None for a folder that was named by its path."""

    name: str
    number: int | None
    path: Path

    def __str__(self) -> str:
        return str(self.path) if self.number is None else f"{self.name}:{self.number}"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def card(self) -> ModelCard:
        return ModelCard.read(self.path / CARD)

    @property
    def metrics(self) -> dict[str, Any]:
        return storage.read_json(self.path / METRICS)

    @property
    def learnt_from(self) -> frozenset[str] | None:
        """The source hashes of the clips that it was trained and tuned on, where they are known."""
        digests = storage.read_json(self.path / LEARNT_FROM)
        return None if digests is None else frozenset(digests)


def root() -> Path:
    return storage.home() / "registry"


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ZooError(
            f"{name!r} cannot name a model. Use up to 64 letters, digits and '_', with '-' or '.' between, "
            "and no name that Windows reserves."
        )


def names() -> list[str]:
    folders = root().iterdir() if root().is_dir() else ()
    return sorted(folder.name for folder in folders if versions(folder.name))


def versions(name: str) -> list[Version]:
    """A model's versions, oldest first."""
    folder = root() / name
    entries = folder.iterdir() if _NAME.fullmatch(name) and folder.is_dir() else ()
    numbers = sorted(int(entry.name) for entry in entries if entry.name.isdecimal())
    return [Version(name, number, folder / str(number)) for number in numbers]


def promoted(name: str) -> int | None:
    return _read_state(name)["promoted"]


def exists(reference: storage.PathLike) -> bool:
    """Whether `find` would look for this among registered versions or in a version's folder."""
    return bool(versions(str(reference).partition(":")[0])) or (Path(reference) / CARD).is_file()


def find(reference: storage.PathLike) -> Version:
    """Resolve `gym` (the promoted version, else the newest), `gym:3`, or the path of a version."""
    if isinstance(reference, Version):
        return reference
    name, _, number = str(reference).partition(":")
    if isinstance(reference, str) and (known := versions(name)):
        wanted = number or str(promoted(name) or known[-1].number)
        for version in known:
            if str(version.number) == wanted:
                return version
        raise ZooError(f"{name} has no version {wanted}. It has: {some((v.number for v in known), 20)}.")
    path = storage.local_path(reference)
    if (path / CARD).is_file():
        return Version(path.name, None, path)
    registered = f"Registered: {some(names(), 20)}." if names() else "Train one with `zoo train`."
    raise ZooError(
        f"No model {str(reference)!r}: it is not in {root()}, and it is no folder with a {CARD}. {registered}"
    )


def add(name: str, write: Callable[[Path], None]) -> Version:
    """Let `write` fill a new folder, then give it the next number."""
    check_name(name)
    with storage.writing(root() / name), storage.scratch(root()) as draft:
        write(draft)
        with _changing(name) as state:
            number = _last_number(name) + 1
            state["last"] = number
        return Version(name, number, draft.rename(root() / name / str(number)))


def promote(reference: str) -> Version:
    """Make a version the one that its bare name means. A bare name promotes its newest."""
    version = _named_versions(reference)[-1]
    with _changing(version.name) as state:
        state["promoted"] = version.number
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
        storage.discard(version.path)
    return doomed


def _named_versions(reference: str) -> list[Version]:
    version = find(reference)
    if version.number is None:
        raise ZooError(f"{reference} is a path. Name a registered version, such as gym:3.")
    return [version] if reference.partition(":")[2] else versions(version.name)


def _last_number(name: str) -> int:
    """Versions may have been copied in by hand, so the folders count too."""
    return max([_read_state(name)["last"], *(version.number or 0 for version in versions(name))])


def _read_state(name: str) -> dict[str, Any]:
    path = root() / name / _STATE
    return storage.read_json(path) if path.exists() else {"last": 0, "promoted": None}


@contextlib.contextmanager
def _changing(name: str) -> Iterator[dict[str, Any]]:
    path = root() / name / _STATE
    with storage.exclusive(path):
        state = _read_state(name)
        yield state
        storage.write_json(path, state)


def holds(path: Path) -> bool:
    place = root()
    return isinstance(place, Path) and path.resolve().is_relative_to(place.resolve())
