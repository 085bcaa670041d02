"""A run's one checkpoint: lists of arrays, and its state as JSON."""

import contextlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from zoo import storage
from zoo.progress import log
from zoo.training.team import Team

Arrays = dict[str, list[np.ndarray]]
# Saving may take at most this share of a run's time.
_OVERHEAD = 0.05


class Checkpoint:
    """Only the chief has the file."""

    def __init__(self, path: Path, team: Team) -> None:
        self.path, self._team = path, team
        self._due = 0.0

    def load(self) -> tuple[dict[str, Any], Arrays] | None:
        team = self._team
        with team.together():
            state, arrays = (team.is_chief and self._read()) or (None, {})
        state, groups = team.from_each((state, list(arrays)))[0]
        if state is None:
            return None
        return state, {group: team.chiefs_arrays(arrays.get(group, [])) for group in groups}

    def _read(self) -> tuple[dict[str, Any], Arrays] | None:
        if not self.path.exists():
            return None
        with contextlib.suppress(OSError, safetensors.SafetensorError):
            if not storage.breaks_seal(self.path.read_bytes()):
                with safetensors.safe_open(self.path, "numpy") as file:
                    state, counts = json.loads(file.metadata()["zoo"])
                    return state, {
                        group: [file.get_tensor(f"{group}/{number}") for number in range(count)]
                        for group, count in counts.items()
                    }
        log.warning(f"The checkpoint {self.path} is damaged, so training starts again.")
        return None

    def save(self, state: dict[str, Any], arrays: Callable[[], Arrays]) -> None:
        """Save, unless the last save was so recent that little would be lost."""
        start = time.monotonic()
        if start < self._due or not self._team.is_chief:
            return
        groups = arrays()
        tensors = {
            f"{group}/{number}": np.asarray(value)
            for group, values in groups.items()
            for number, value in enumerate(values)
        }
        counts = {group: len(values) for group, values in groups.items()}
        metadata = {"seal": storage.SEAL, "zoo": json.dumps([state, counts])}
        with storage.whole(self.path) as draft:
            storage.write_sealed(draft, safetensors.numpy.save(tensors, metadata))
        self._due = start + (time.monotonic() - start) / _OVERHEAD
