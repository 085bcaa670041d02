"""The videos and labels that a notebook's user brings, which may be zipped."""

import zipfile
import zlib
from pathlib import Path

from zoo import storage
from zoo.errors import ZooError


def open_upload(data: storage.PathLike, annotations: storage.PathLike = "") -> tuple[Path, Path | None]:
    """The folder of videos and the annotations, as `zoo.convert` takes them.

    Either may be a zip, which is unpacked beside itself. `annotations` may also be a path inside the data.
    """
    folder = _unpacked(storage.local_path(data))
    if not annotations:
        return folder, None
    inside = folder / annotations
    return folder, _unpacked(inside if inside.exists() else storage.local_path(annotations))


def _unpacked(path: Path) -> Path:
    if not path.exists():
        raise ZooError(f"{path} does not exist. Upload it, or correct its name in the settings.")
    if path.suffix.lower() != ".zip":
        return path
    # A new upload under the same name gets a new folder, so that no old video stays in it.
    status = path.stat()
    folder = path.with_name(f"{path.stem}-{storage.fingerprint(status.st_size, status.st_mtime_ns)[:8]}")
    if not folder.exists():
        try:
            with zipfile.ZipFile(path) as archive, storage.whole(folder) as draft:
                draft.mkdir()
                archive.extractall(draft, [name for name in archive.namelist() if "__MACOSX/" not in name])
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # the last: a password, or a codec
            raise ZooError(
                f"Cannot unpack {path}: {error}. Wait for its upload to end, or zip the folder again."
            ) from error
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder
