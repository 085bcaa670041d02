"""The size-capped store of features. Each entry is a folder with a file for each view of a clip."""

import os
from pathlib import Path

import numpy as np
import safetensors.numpy

from zoo import storage
from zoo.errors import ZooError

DEFAULT_LIMIT_GB = 50.0


def limit() -> float:
    """The most bytes that features may take."""
    setting = os.environ.get("ZOO_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return float(setting) * 1e9
    except ValueError:
        raise ZooError(f"ZOO_CACHE_GB is {setting!r}. Set it to a number of gigabytes.") from None


class Entry:
    """The features of one network. `key` must cover all that they depend on, but for the item."""

    def __init__(self, key: str) -> None:
        self.folder = storage.cache("features") / key
        if self.folder.exists():
            with storage.writing(self.folder):
                os.utime(self.folder)

    def __contains__(self, item: str) -> bool:
        return self._path(item).exists()

    def reserve(self, size: float) -> None:
        """Make room for `size` more bytes, dropping the entries that were used longest ago."""
        entries = sorted(self.folder.parent.glob("[!.]*"), key=lambda entry: entry.stat().st_mtime)
        sizes = {entry: storage.size_of(entry) for entry in entries}
        needed = size + sizes.pop(self.folder, 0)
        if needed > limit():
            raise ZooError(
                f"These features take {storage.readable_size(needed)}, but the cache is limited to "
                f"{storage.readable_size(limit())}. Raise ZOO_CACHE_GB, or give a teacher fewer --views."
            )
        for oldest in list(sizes):
            if needed + sum(sizes.values()) > limit():
                storage.discard(oldest)
                del sizes[oldest]
        storage.require_space(self.folder, size, "Make room, or set ZOO_HOME to a folder on a larger disk.")

    def write(self, item: str, features: dict[str, np.ndarray]) -> None:
        with storage.whole(self._path(item)) as draft:
            draft.write_bytes(safetensors.numpy.save(features))

    def read(self, item: str) -> dict[str, np.ndarray]:
        path = self._path(item)
        try:
            return safetensors.numpy.load(path.read_bytes())
        except (OSError, safetensors.SafetensorError) as error:
            storage.remove(path)
            raise ZooError(f"The cached {path} was missing or damaged. Run again to remake it.") from error

    def _path(self, item: str) -> Path:
        return self.folder / f"{item}.safetensors"
