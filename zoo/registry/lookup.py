"""Which versions there are, and which one a name means."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.card import ModelCard
from zoo.errors import ZooError, some
from zoo.registry.checked import checked_path

CARD = "card.json"
GRAPH = "saved_model.pb"
LITE = "network.tflite"
WEIGHTS = "model.weights.h5"
METRICS = "metrics.json"
LEARNT_FROM = "learnt_from.json"
STATE = "state.json"
_NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w(?:[\w.-]{0,62}\w)?")  # Windows' devices
_NUMBER = re.compile(r"0|[1-9][0-9]*")


@dataclass(frozen=True)
class Version:
    """A saved model. `number` is None for a folder that was named by its path."""

    name: str
    number: int | None
    path: storage.Place

    def __str__(self) -> str:
        return str(self.path) if self.number is None else f"{self.name}:{self.number}"

    def __fspath__(self) -> str:
        return str(self.path)

    def file(self, name: str) -> Path:
        """One of its files on this machine, checked for damage."""
        return checked_path(self.path / name)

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


def root() -> storage.Place:
    """`$ZOO_REGISTRY`, or else `$ZOO_HOME/registry`."""
    named = os.environ.get("ZOO_REGISTRY")
    return storage.locate(named) if named else storage.named_home() / "registry"


def holds(path: Path) -> bool:
    place = root()
    return isinstance(place, Path) and path.resolve().is_relative_to(place.resolve())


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
    found = [Version(name, number, folder / str(number)) for number in numbers_in(name)]
    # On a store, a folder fills file by file, and the card comes last.
    return found if isinstance(folder, Path) else [each for each in found if (each.path / CARD).exists()]


def numbers_in(name: str) -> list[int]:
    folder = root() / name
    entries = folder.iterdir() if _NAME.fullmatch(name) and folder.is_dir() else ()
    return sorted(int(entry.name) for entry in entries if _NUMBER.fullmatch(entry.name))


def promoted(name: str) -> int | None:
    return read_state(name)["promoted"]


def exists(reference: storage.PathLike) -> bool:
    """Whether `find` would look for this among registered versions or in a version's folder."""
    return bool(versions(_split(reference)[0])) or (storage.locate(reference) / CARD).is_file()


def find(reference: storage.PathLike) -> Version:
    """Resolve `gym` (the promoted version, else the newest), `gym:3`, or the path of a version."""
    if isinstance(reference, Version):
        return reference
    name, number = _split(reference)
    if isinstance(reference, str) and (known := versions(name)):
        wanted = number or str(promoted(name) or known[-1].number)
        for version in known:
            if str(version.number) == wanted:
                return version
        raise ZooError(f"{name} has no version {wanted}. It has: {some((v.number for v in known), 20)}.")
    path = storage.locate(reference)
    if (path / CARD).is_file():
        return Version(path.name, None, path)
    registered = f"Registered: {some(names(), 20)}." if names() else "Train one with `zoo train`."
    raise ZooError(
        f"No model {str(reference)!r}: it is not in {root()}, and it is no folder with a {CARD}. {registered}"
    )


def read_state(name: str) -> dict[str, Any]:
    check_name(name)
    path = root() / name / STATE
    state = storage.read_json(path) if path.exists() else {"last": 0, "promoted": None}
    match state:
        case {"last": int(), "promoted": int() | None}:
            return state
    raise ZooError(f"{path} is damaged. Delete it, and promote a version again if one was promoted.")


def _split(reference: storage.PathLike) -> tuple[str, str]:
    name, _, number = ("" if "://" in str(reference) else str(reference)).partition(":")
    return name, number
