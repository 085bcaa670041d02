"""Handing the tensors of a weights file to Keras layers."""

from pathlib import Path

import keras
import numpy as np

from zoo import errors
from zoo.errors import ZooError

_OWN_TENSORS = {"kernel": "weight", "bias": "bias"}
_NORM_TENSORS = {
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


class TensorFile:
    """The tensors of one file, handed out layer by layer. `expected` says in errors what it should hold."""

    def __init__(self, path: Path, expected: str, tensors: dict[str, np.ndarray]) -> None:
        self._path = path
        self._expected = expected
        self._tensors = tensors

    def load(self, layer: keras.Layer, module: str, norm: str | None = None) -> None:
        """Set a built layer's weights from a module of the file, and from its batch norm if it has one."""
        for variable in layer.weights:
            variable.assign(self._take(self._key(variable.name, module, norm), tuple(variable.shape)))

    def require_all_used(self, but: str) -> None:
        """Refuse the file of a deeper network, which has every tensor of a shallower one."""
        left = sorted(
            key
            for key in self._tensors
            if not key.startswith((f"{but}.", f"{but}/")) and not key.endswith(".num_batches_tracked")
        )
        if left:
            raise self._mismatch(f"it also has {errors.some(left, 3)}")

    def _key(self, variable: str, module: str, norm: str | None) -> str:
        raise NotImplementedError

    def _in_keras_order(self, stored: np.ndarray) -> np.ndarray:
        return stored

    def _take(self, key: str, shape: tuple[int, ...]) -> np.ndarray:
        if key not in self._tensors:
            raise self._mismatch(f"it has no {key}")
        stored = self._tensors.pop(key)
        value = self._in_keras_order(stored)
        # Axes of one differ in depthwise kernels, and in 1×1 kernels that are read into a Dense.
        if value.squeeze().shape != tuple(size for size in shape if size != 1):
            raise self._mismatch(f"its {key} has the shape {stored.shape}")
        return value.reshape(shape).astype("float32", copy=False)

    def _mismatch(self, reason: str) -> ZooError:
        return ZooError(
            f"{self._path} does not hold {self._expected}: {reason}. "
            "Give that network's file, or choose the network that this file is for."
        )


class StateDict(TensorFile):
    """Tensors with PyTorch's names and order of axes."""

    def widen(self, module: str, channels: int) -> None:
        """Give a convolution this many input channels, each the mean of those that it has."""
        if (key := f"{module}.weight") in self._tensors:
            self._tensors[key] = self._tensors[key].mean(1, keepdims=True).repeat(channels, 1)

    def _key(self, variable: str, module: str, norm: str | None) -> str:
        if variable in _OWN_TENSORS:
            return f"{module}.{_OWN_TENSORS[variable]}"
        return f"{norm}.{_NORM_TENSORS[variable]}"

    def _in_keras_order(self, stored: np.ndarray) -> np.ndarray:
        # PyTorch's kernels are (out, in, *window), and Keras's are (*window, in, out).
        return np.moveaxis(stored, (1, 0), (-2, -1)) if stored.ndim > 1 else stored
