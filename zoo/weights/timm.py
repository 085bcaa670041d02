"""Reading timm's safetensors files into Keras layers, without PyTorch."""

from pathlib import Path

import safetensors

from zoo.errors import ZooError
from zoo.weights.tensors import StateDict


class TimmFile(StateDict):
    """One of timm's files. `network` names its model in errors, and the modules in `unread` stay on disk."""

    def __init__(self, path: Path, network: str, unread: tuple[str, ...] = ()) -> None:
        prefixes = tuple(f"{module}." for module in unread)
        try:
            with safetensors.safe_open(path, "numpy") as file:
                keys = file.keys()
                tensors = {key: file.get_tensor(key) for key in keys if not key.startswith(prefixes)}
        except (OSError, TypeError, safetensors.SafetensorError) as error:
            raise ZooError(
                f"Cannot read {path} as safetensors ({error}). "
                f"Replace it with a whole copy of timm's model.safetensors for {network}."
            ) from error
        super().__init__(path, f"timm's weights for {network}", tensors)
