"""Reading X-CLIP's safetensors file one tensor at a time, without PyTorch."""

import math
from pathlib import Path

import numpy as np
import safetensors
from keras import ops

from zoo.errors import ZooError
from zoo.weights.tensors import TensorFile

_ENDINGS = {"kernel": "weight", "gamma": "weight", "beta": "bias"}
_PLACES, _MOMENTS = "vision_model.embeddings.position_embedding.weight", "mit.position_embedding"
# The one matrix that is a bare parameter, and so is stored as (in, out).
_BARE = "prompts_visual_projection"


class XClipFile(TensorFile):
    """Loads layers whose weights are named as in the file. Positions are resampled to fit the layer."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "the weights of microsoft/xclip-base-patch32", {})

    def read(self, key: str) -> np.ndarray:
        # The file is mapped anew each time, so that the pages that were read do not pile up in memory.
        try:
            with safetensors.safe_open(self._path, "numpy") as file:
                keys = file.keys()
                if key not in keys:
                    raise self._mismatch(f"it has no {key}")
                return file.get_tensor(key).astype("float32", copy=False)
        except (OSError, TypeError, safetensors.SafetensorError) as error:
            raise ZooError(
                f"Cannot read {self._path} as safetensors ({error}). "
                "Replace it with a whole copy of X-CLIP's model.safetensors."
            ) from error

    def _key(self, variable: str, module: str, norm: str | None) -> str:
        stem, _, ending = variable.rpartition(".")
        parts = (stem,) if stem == _BARE else (module, stem, _ENDINGS.get(ending, ending))
        return ".".join(filter(None, parts))

    def _take(self, key: str, shape: tuple[int, ...]) -> np.ndarray:
        value = stored = self.read(key)
        if key == _PLACES:
            side, wanted = math.isqrt(len(stored) - 1), math.isqrt(shape[0] - 1)
            grid = _resample(stored[1:].reshape(side, side, -1), (wanted, wanted))
            value = np.concatenate([stored[:1], grid])
        elif key == _MOMENTS:
            value = _resample(stored, (1, shape[0]))
        elif stored.ndim > 1 and key != _BARE:
            # From (out, in, *window) to (window × in, out). NumPy transposes several times more slowly.
            value = ops.transpose(np.moveaxis(stored, 1, -1).reshape(len(stored), -1))
        if tuple(value.shape) != shape:
            raise self._mismatch(f"its {key} has the shape {stored.shape}")
        return value


def _resample(grid: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    resized = ops.image.resize(grid, size, data_format="channels_last")
    return ops.convert_to_numpy(resized).reshape(-1, grid.shape[-1])
