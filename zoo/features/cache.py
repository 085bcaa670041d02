"""The size-capped store of features. Each entry is a folder with a file for each view of a clip."""

import contextlib
import os
from pathlib import Path

import numpy as np
import safetensors.numpy

from zoo import storage
from zoo.errors import ZooError


class Entry:
    """The features of one network. `key` must cover all that they depend on, but for the item."""

    def __init__(self, key: str) -> None:
        self.folder = storage.cache("features") / key
        self._intact: set[str] = set()
        if self.folder.exists():
            with storage.writing(self.folder):
                os.utime(self.folder)

    def __contains__(self, item: str) -> bool:
        """A damaged item counts as missing, so that it is made again before training needs it."""
        return self._path(item).exists() and (item in self._intact or self._load(item) is not None)

    def reserve(self, size: float) -> None:
        """Make room for `size` more bytes, dropping the entries that were used longest ago."""
        needed, limit = size + storage.size_of(self.folder), storage.cache_limit()
        if needed > limit:
            raise ZooError(
                f"These features take {storage.readable_size(needed)}, but the cache is limited to "
                f"{storage.readable_size(limit)}. Raise ZOO_CACHE_GB, or give a teacher fewer --views."
            )
        storage.make_room(self.folder, needed)
        storage.require_space(self.folder, size, "Make room, or set ZOO_HOME to a folder on a larger disk.")

    def write(self, item: str, features: dict[str, np.ndarray]) -> None:
        with storage.whole(self._path(item)) as draft:
            storage.write_sealed(draft, safetensors.numpy.save(features, {"seal": storage.SEAL}))
        self._intact.add(item)

    def read(self, item: str) -> dict[str, np.ndarray]:
        if (features := self._load(item)) is None:
            raise ZooError(f"The cached {self._path(item)} is missing or damaged. Run again to remake it.")
        return features

    def _load(self, item: str) -> dict[str, np.ndarray] | None:
        with contextlib.suppress(OSError, safetensors.SafetensorError):
            if not storage.breaks_seal(content := self._path(item).read_bytes()):
                features = safetensors.numpy.load(content)
                self._intact.add(item)
                return features
        self._intact.discard(item)
        return None

    def _path(self, item: str) -> Path:
        return self.folder / f"{item}.safetensors"
