"""Reading the `.weights.h5` file of a version, which may come from anyone."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import keras

from zoo.errors import ZooError, some


def load_keras_weights(network: keras.Model, path: Path, architecture: str) -> None:
    try:
        with h5py.File(path, "r") as file:
            if outside := list(_held_elsewhere(file)):  # older Keras would follow them
                raise ZooError(
                    f"{path} points to other files for {some(outside, 3)}, so the zoo did not write it. "
                    "Use another version."
                )
        network.load_weights(path)
    except (OSError, ValueError, LookupError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ZooError(
            f"Cannot load {path}: it is damaged, or {architecture} has changed since it was saved. {cause}"
        ) from error


def _held_elsewhere(group: h5py.Group) -> Iterator[str]:
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            yield name
        elif isinstance(member := group[name], h5py.Group):
            yield from _held_elsewhere(member)
        elif isinstance(member, h5py.Dataset) and (member.external or member.is_virtual):
            yield member.name
