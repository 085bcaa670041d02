"""Reading DeepMind's TensorFlow checkpoints of I3D."""

import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from zoo.errors import ZooError
from zoo.weights.tensors import TensorFile

_DATA, _INDEX = ".data-00000-of-00001", ".index"
_TENSORS = {
    "kernel": "conv_3d/w",
    "bias": "conv_3d/b",
    "beta": "batch_norm/beta",
    "moving_mean": "batch_norm/moving_mean",
    "moving_variance": "batch_norm/moving_variance",
}
_MISNAMED = {"Mixed_5b/Branch_2/Conv3d_0b_3x3": "Mixed_5b/Branch_2/Conv3d_0a_3x3"}


class I3DCheckpoint(TensorFile):
    """A checkpoint, with each tensor checked against the checksum in its index.

    Attributes:
        stream: `rgb` or `flow`.
    """

    def __init__(self, prefix: Path) -> None:
        try:
            tensors = _read(prefix)
        except (tf.errors.OpError, OSError, RuntimeError, IndexError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise ZooError(
                f"{prefix}{_DATA} or its index {prefix.name}{_INDEX} is damaged or missing ({cause}). "
                "Delete them and run again, or replace them with whole copies."
            ) from error
        self.stream = "flow" if any(name.startswith("Flow/") for name in tensors) else "rgb"
        unscoped = {name.rpartition("inception_i3d/")[2]: value for name, value in tensors.items()}
        super().__init__(prefix, "DeepMind's weights for I3D", unscoped)

    @staticmethod
    def find(path: Path) -> Path | None:
        """The prefix of a checkpoint, given that prefix, one of its files or its folder."""
        name = re.sub(r"\.(index|meta|data-\d+-of-\d+)$", "", path.name)
        prefix = path / "model.ckpt" if path.is_dir() else path.with_name(name)
        return prefix if any(Path(f"{prefix}{part}").is_file() for part in (_DATA, _INDEX)) else None

    def _key(self, variable: str, module: str, norm: str | None) -> str:
        return f"{_MISNAMED.get(module, module)}/{_TENSORS[variable]}"


def _read(prefix: Path) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if "[" in str(prefix):  # TensorFlow would take the path for a pattern
            for part in (_DATA, _INDEX):
                shutil.copyfile(f"{prefix}{part}", Path(folder, f"model{part}"))
            prefix = Path(folder, "model")
        reader = tf.train.load_checkpoint(str(prefix))
        return {name: np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()}
