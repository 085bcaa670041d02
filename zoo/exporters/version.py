"""A model to a new version in the registry."""

import datetime
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from zoo import registry, storage
from zoo.card import ModelCard
from zoo.errors import ZooError
from zoo.exporters import saved_model, warm_up
from zoo.models import catalogue
from zoo.models.action_model import ActionModel
from zoo.progress import log

# All that a version may hold.
FILES = (
    *(registry.GRAPH, registry.LITE, registry.WEIGHTS, registry.CHECKSUMS, warm_up.FILE),
    *(registry.CARD, registry.METRICS, registry.LEARNT_FROM),
)


def check_name(name: str) -> None:
    registry.check_name(name)
    if catalogue.own_classes(name.lower()):
        raise ZooError(f"{name!r} is the name of a pretrained model. Choose another, such as my-{name}.")


def register(model: ActionModel, name: str, metrics: dict[str, Any]) -> registry.Version:
    check_name(name)
    require_finite(model)
    return registry.add(name, lambda folder: write_version(model, folder, metrics))


def require_built(model: Any) -> ActionModel:
    if not isinstance(model, ActionModel) or not hasattr(model, "card"):
        raise ZooError(
            f"{model!r} has no card. Make it with zoo.build, after adding your own with @zoo.architecture."
        )
    return model


def require_finite(model: ActionModel) -> None:
    for weight in model.weights:
        if weight.dtype in ("bfloat16", "float16"):
            raise ZooError(
                f"Nothing was saved: {weight.path} is {weight.dtype}, and a version must be float32. "
                f"Build the model with precision=, or under Keras's mixed_{weight.dtype} policy."
            )
        if not np.isfinite(weight.numpy()).all():
            raise ZooError(
                f"Nothing was saved: {weight.path} holds NaN or infinity. Train with a lower rate."
            )


def write_version(model: ActionModel, folder: Path, metrics: dict[str, Any]) -> None:
    saved_model.write(model, folder)
    _write_lite(folder, model.card)
    # The blueprint's network shares the layers, and has no optimiser state to bloat the file.
    model.blueprint.network.save_weights(folder / registry.WEIGHTS)
    registry.write_checksums(folder, (registry.GRAPH, registry.LITE, registry.WEIGHTS))
    storage.write_json(folder / registry.CARD, model.card.to_json())
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    storage.write_json(folder / registry.METRICS, {**metrics, "saved": now})
    learnt_from = None if model.learnt_from is None else sorted(model.learnt_from)
    storage.write_json(folder / registry.LEARNT_FROM, learnt_from)


def _write_lite(folder: Path, card: ModelCard) -> None:
    """With this file, prediction need not import TensorFlow."""
    if importlib.util.find_spec("ai_edge_litert"):
        try:
            from zoo.exporters import litert

            content = litert.convert(saved_model.read(folder), card)
        except Exception as error:  # No fault of the converter's may cost a trained model.
            log.info(f"This version will run only on TensorFlow, which starts slowly. {error}")
        else:
            (folder / registry.LITE).write_bytes(content)


def say_if_not_in_use(version: registry.Version) -> None:
    if (in_use := registry.find(version.name)) != version:
        log.info(f"{version.name} still means {in_use}. To use the new one: zoo registry promote {version}")
