"""Reading timm's safetensors files into Keras layers, without PyTorch."""

from pathlib import Path

import keras
import numpy as np
import safetensors.numpy

from zoo import errors
from zoo.errors import ZooError

_OWN_TENSORS = {"kernel": "weight", "bias": "bias"}
_NORM_TENSORS = {
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


class TimmFile:
    """The tensors of one file, handed out layer by layer. `network` names its model in errors."""

    def __init__(self, path: Path, network: str) -> None:
        self._path = path
        self._network = network
        try:
            self._tensors = safetensors.numpy.load_file(path)
        except (OSError, TypeError, safetensors.SafetensorError) as error:
            raise ZooError(
                f"Cannot read {path} as safetensors ({error}). "
                f"Replace it with a whole copy of timm's model.safetensors for {network}."
            ) from error

    def load(self, layer: keras.Layer, module: str, norm: str | None = None) -> None:
        """Set a built layer's weights from a PyTorch module, and from its batch norm if it has one."""
        for variable in layer.weights:
            if variable.name in _OWN_TENSORS:
                key = f"{module}.{_OWN_TENSORS[variable.name]}"
            else:
                key = f"{norm}.{_NORM_TENSORS[variable.name]}"
            variable.assign(self._take(key, tuple(variable.shape)))

    def require_all_used(self, but: str) -> None:
        """Refuse the file of a deeper network, which has every tensor of a shallower one."""
        left = sorted(
            key
            for key in self._tensors
            if not key.startswith(f"{but}.") and not key.endswith(".num_batches_tracked")
        )
        if left:
            raise self._mismatch(f"it also has {errors.some(left, 3)}")

    def _take(self, key: str, shape: tuple[int, ...]) -> np.ndarray:
        if key not in self._tensors:
            raise self._mismatch(f"it has no {key}")
        stored = self._tensors.pop(key)
        # PyTorch's kernels are (out, in, *window), and Keras's are (*window, in, out).
        value = np.moveaxis(stored, (1, 0), (-2, -1)) if stored.ndim > 1 else stored
        # Axes of one differ in depthwise kernels, and in 1×1 kernels that are read into a Dense.
        if value.squeeze().shape != tuple(size for size in shape if size != 1):
            raise self._mismatch(f"its {key} has the shape {stored.shape}")
        return value.reshape(shape).astype("float32", copy=False)

    def _mismatch(self, reason: str) -> ZooError:
        return ZooError(
            f"{self._path} does not hold timm's weights for {self._network}: {reason}. "
            "Give that network's file, or choose the backbone that this file is for."
        )
