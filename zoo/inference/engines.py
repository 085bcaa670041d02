"""Which engine runs a version fastest on this machine."""

import importlib.util
import math
import shutil

from zoo import hardware, registry, storage
from zoo.errors import ZooError, unknown
from zoo.inference.engine import Engine
from zoo.progress import log
from zoo.quiet import import_tensorflow

ENGINES = ("auto", "litert", "tensorflow")
# For fewer clips than these, TensorFlow takes longer to start than it would save.
_FEW, _FEW_IN_3D = 64, 8


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)


def open_engine(version: registry.Version, precision: str, engine: str, clips: float = math.inf) -> Engine:
    """`clips` is how many it will be given, where that is known."""
    exact = precision == "auto" or hardware.choose_precision(precision) == "float32"
    has_lite = (version.path / registry.LITE).exists()
    if engine == "litert":
        if not (exact and has_lite):
            cause = "its LiteRT file is float32" if has_lite else "it has no LiteRT file"
            raise ZooError(f"LiteRT cannot run {version} so, since {cause}. Leave out --engine.")
        return _lite(version)
    usable = exact and has_lite and importlib.util.find_spec("ai_edge_litert")
    if engine == "auto" and usable and _lite_is_faster(version, precision, clips):
        try:
            return _lite(version)
        except ZooError as error:
            log.warning(f"Going on with TensorFlow. {error}")
    return _tensorflow(version, precision)


def _tensorflow(version: registry.Version, precision: str) -> Engine:
    tf = import_tensorflow()
    from zoo.exporters import running, saved_model

    try:
        return running.GraphRunner(saved_model.read(version.path), precision)
    except (ValueError, tf.errors.OpError) as error:
        raise saved_model.damaged(version.path / registry.GRAPH, error) from error


def _lite(version: registry.Version) -> Engine:
    from zoo.inference.litert import open_content

    file = version.path / registry.LITE
    return open_content(registry.checked_bytes(file), version.card, file)


def _lite_is_faster(version: registry.Version, precision: str, clips: float) -> bool:
    """LiteRT starts at once and is faster in float32, but has no bfloat16 and is slow on 3D convolutions."""
    if not importlib.util.find_spec("tensorflow") or clips <= _FEW_IN_3D:
        return True
    if not version.card.inputs:  # it takes long runs of features, which LiteRT could only step through
        return False
    in_float32 = version.card.task == "timed" or precision == "float32" or not hardware.cpu_has_bfloat16()
    if clips > _FEW and (not in_float32 or _has_gpu()):
        return False
    from zoo.inference.litert import convolves_in_3d

    return not convolves_in_3d(storage.on_disk(version.path / registry.LITE))


def _has_gpu() -> bool:
    return bool(shutil.which("nvidia-smi") and import_tensorflow() and hardware.gpus())
