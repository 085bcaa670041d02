"""Where records grow until they are complete, and how they then take the place of earlier ones."""

from collections.abc import Collection
from pathlib import Path

from zoo import storage
from zoo.errors import ZooError
from zoo.records import manifest
from zoo.remote import Url

_LITTER = {".DS_Store", "Thumbs.db"}
_PARTIAL = ".partial"


class DiskDraft:
    """A hidden folder beside `out`, which is renamed.

    Attributes:
        folder: where the records' files are written.
        notes: where work that is done is noted, so that it need not be done again.
    """

    def __init__(self, out: Path, fingerprint: str) -> None:
        self.out, self._prefix = out, f".{out.name}{_PARTIAL}-"
        self.folder = out.with_name(self._prefix + fingerprint)
        self.notes = self.folder / "notes"

    def check(self) -> None:
        if self.out == Path.cwd():
            raise ZooError(f"Cannot replace the working folder, {self.out}. Name a folder inside it.")
        _refuse_foreign(self.out, _published(self.out))

    def tag(self) -> str:
        return ""

    def begin(self, files: Collection[str]) -> None:
        self._discard_partial(but=self.folder)

    def publish(self, described: dict) -> None:
        storage.write_json(self.folder / manifest.MANIFEST, described)
        self.check()
        for name in names_in(self.folder) - manifest.files_of(described):
            storage.remove(self.folder / name)
        with storage.writing(self.out), storage.scratch(self.out.parent) as old:
            storage.swap_in(self.folder, self.out, old)

    def tidy(self) -> None:
        """Delete what conversions that were cut off have left."""
        self._discard_partial(but=None)

    def _discard_partial(self, but: Path | None) -> None:
        for stale in self.out.parent.iterdir():
            if stale.name.startswith(self._prefix) and stale != but:
                storage.discard(stale)


class StoreDraft:
    """A store cannot rename a folder, so files go straight to `out`, and the manifest goes last.

    Beside earlier records they take other names. A list of claims, written first, tells the files of a
    conversion that was cut off from those of a user.
    """

    def __init__(self, out: Url, fingerprint: str) -> None:
        self.out = self.folder = out
        self.notes = out / _PARTIAL / fingerprint
        self._claims = out / _PARTIAL / "claims.json"

    def check(self) -> None:
        _refuse_foreign(self.out, {_PARTIAL, *_published(self.out), *self._claimed()})

    def tag(self) -> str:
        return f"-{self.notes.name[:8]}" if manifest.is_records(self.out) else ""

    def begin(self, files: Collection[str]) -> None:
        for stale in names_in(self.notes.parent) - {self.notes.name, self._claims.name}:
            storage.remove(self.notes.with_name(stale))
        storage.write_json(self._claims, sorted({*files, *_published(self.out), *self._claimed()}))

    def publish(self, described: dict) -> None:
        storage.write_json(self.out / manifest.MANIFEST, described)
        self.tidy()

    def tidy(self) -> None:
        """Delete the files that the published records have replaced, and then the list of them."""
        if claimed := self._claimed():
            for name in (claimed & names_in(self.out)) - _published(self.out):
                storage.remove(self.out / name)
            storage.remove(self.notes.parent)

    def _claimed(self) -> set[str]:
        return set(storage.read_json(self._claims)) if self._claims.exists() else set()


def draft_of(out: storage.Place, fingerprint: str) -> DiskDraft | StoreDraft:
    return StoreDraft(out, fingerprint) if isinstance(out, Url) else DiskDraft(out, fingerprint)


def names_in(folder: storage.Place) -> set[str]:
    """One request to a store, however many files there are."""
    return {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()


def _published(out: storage.Place) -> set[str]:
    if not manifest.is_records(out):
        return set()
    return manifest.files_of(storage.read_versioned_json(out / manifest.MANIFEST, manifest.FORMAT_VERSION))


def _refuse_foreign(out: storage.Place, ours: set[str]) -> None:
    names = names_in(out) - ours - (_LITTER if ours else set())
    if foreign := out / min(names) if names else out if out.is_file() else None:
        raise ZooError(
            f"Will not replace {out}: the zoo did not write {foreign}. Choose a new or empty folder."
        )
