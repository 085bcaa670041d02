"""The checksums of a version's large files, in which damage would give wrong answers and no error."""

import functools
from collections.abc import Iterable
from pathlib import Path

from zoo import storage
from zoo.errors import ZooError

CHECKSUMS = "checksums.json"
_PIECE = 1 << 20


def write_checksums(folder: Path, names: Iterable[str]) -> None:
    there = [name for name in names if (folder / name).exists()]
    storage.write_json(folder / CHECKSUMS, {name: _checksum_of(folder / name) for name in there})


def checked_bytes(file: storage.Place) -> bytes:
    """The content of one of a version's files."""
    copy = storage.on_disk(file)
    try:
        content = copy.read_bytes()
    except OSError as error:
        raise _unreadable(file, error) from error
    if expected := _expected(file):
        _compare(file, copy, storage.checksum([content]), expected)
    return content


def checked_path(file: storage.Place) -> Path:
    """One of a version's files on this machine."""
    copy = storage.on_disk(file)
    try:
        if expected := _expected(file):
            _compare(file, copy, _checksum_of(copy), expected)
    except OSError as error:
        raise _unreadable(file, error) from error
    return copy


def _checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return storage.checksum(iter(functools.partial(file.read, _PIECE), b""))


def _expected(file: storage.Place) -> str | None:
    """Versions of earlier releases have no checksums."""
    listing = file.with_name(CHECKSUMS)
    checksums = storage.read_json(listing) if listing.exists() else {}
    if not isinstance(checksums, dict):
        raise ZooError(f"{listing} is damaged. Restore it, or use another version.")
    return checksums.get(file.name)


def _compare(file: storage.Place, copy: Path, found: str, expected: str) -> None:
    if found != expected:
        if copy != file:
            storage.remove(copy)  # the damage may be in the download alone
        raise ZooError(
            f"{file} is damaged or cut short: it does not match {CHECKSUMS}. "
            "Copy it again, or use another version."
        )


def _unreadable(file: storage.Place, error: OSError) -> ZooError:
    return ZooError(f"Cannot read {file}: {error.strerror}. Restore it, or use another version.")
