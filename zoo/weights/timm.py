"""Reading timm's safetensors files into Keras layers, without PyTorch."""

from pathlib import Path

import safetensors.numpy

from zoo.errors import ZooError
from zoo.weights.tensors import StateDict


class TimmFile(StateDict):
    """One of timm's files. `network` names its model in errors."""

    def __init__(self, path: Path, network: str) -> None:
        try:
            tensors = safetensors.numpy.load_file(path)
        except (OSError, TypeError, safetensors.SafetensorError) as error:
            raise ZooError(
                f"Cannot read {path} as safetensors ({error}). "
                f"Replace it with a whole copy of timm's model.safetensors for {network}."
            ) from error
        super().__init__(path, f"timm's weights for {network}", tensors)
