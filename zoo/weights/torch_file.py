"""Reading the state dicts that `torch.save` writes, without PyTorch and without running their code."""

import collections
import pickle
import zipfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from zoo.errors import ZooError
from zoo.weights.tensors import StateDict

_ZIP_MAGIC = b"PK\x03\x04"
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES: dict[str, np.dtype] = {
    "HalfStorage": np.dtype("<f2"),
    "FloatStorage": np.dtype("<f4"),
    "DoubleStorage": np.dtype("<f8"),
    "LongStorage": np.dtype("<i8"),
}


class TorchFile(StateDict):
    """A `.pth` file: a zip, or the stream that PyTorch wrote before 1.6. `network` is for errors."""

    def __init__(self, path: Path, network: str) -> None:
        try:
            tensors = read_state_dict(path)
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise ZooError(
                f"Cannot read {path} as a PyTorch state dict ({str(error) or type(error).__name__}). "
                f"Replace it with a whole copy of torchvision's file for {network}, "
                "or with one written by torch.save(model.state_dict(), path)."
            ) from error
        super().__init__(path, f"torchvision's weights for {network}", tensors)


def read_state_dict(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        zipped = file.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC
        file.seek(0)
        views, storages = _read_zip(file) if zipped else _read_legacy(file)
    return {str(name): view.of(storages[view.storage.key]) for name, view in views.items()}


class _Storage(NamedTuple):
    key: str
    dtype: np.dtype


class _View(NamedTuple):
    """Where a tensor lies in its storage, counted in elements."""

    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, data: bytes) -> np.ndarray:
        if not data:  # NumPy checks a view's bounds against any other buffer
            raise ValueError(f"the storage {self.storage.key} is empty")
        size = self.storage.dtype.itemsize
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, self.storage.dtype, data, self.offset * size, strides)


class _TensorsOnly(pickle.Unpickler):
    """Imports nothing: the few names that a state dict needs get stand-ins, and others are refused."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments[:4])
        if module == "torch" and name in _DTYPES:
            return name
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, but only plain tensors are read")

    def persistent_load(self, reference: Any) -> _Storage:
        _, kind, key, *_ = reference
        return _Storage(key, _DTYPES[kind])


def _unpickle(file: IO[bytes]) -> Any:
    return _TensorsOnly(file, encoding="utf-8").load()


def _unpickle_views(file: IO[bytes]) -> dict[str, _View]:
    views = _unpickle(file)
    if not isinstance(views, dict) or not all(isinstance(view, _View) for view in views.values()):
        raise ValueError("it holds more than named tensors")
    return views


def _read_zip(file: IO[bytes]) -> tuple[dict[str, _View], dict[str, bytes]]:
    with zipfile.ZipFile(file) as archive:
        root = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{root}/data.pkl") as pickled:
            views = _unpickle_views(pickled)
        keys = {view.storage.key for view in views.values()}
        return views, {key: archive.read(f"{root}/data/{key}") for key in keys}


def _read_legacy(file: IO[bytes]) -> tuple[dict[str, _View], dict[str, bytes]]:
    """Five pickles, the last of which lists the storages. Each then follows, after its length."""
    if _unpickle(file) != _LEGACY_MAGIC:
        raise ValueError("torch.save did not write it")
    _version, _system = _unpickle(file), _unpickle(file)
    views = _unpickle_views(file)
    dtypes = dict(view.storage for view in views.values())
    storages = {}
    for key in _unpickle(file):
        size = int.from_bytes(file.read(8), "little") * dtypes[key].itemsize
        storages[key] = file.read(size)
        if not size or len(storages[key]) < size:
            raise EOFError("it is cut short")
    return views, storages
