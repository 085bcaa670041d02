"""Human action recognition in Keras, from video files to a served model.

>>> zoo.train("gym_videos", model="tsn", name="gym")
>>> zoo.load("gym").predict("clip.mp4")

Names load on first use, so `import zoo` does not import TensorFlow.
"""

import importlib
from typing import Any

from zoo.errors import ZooError
from zoo.install import explaining_absent_packages

_HOMES = {
    "api": ("convert", "dataset", "evaluate", "save"),
    "card": ("EventRule", "InputSpec", "ModelCard"),
    "deployment.exporting": ("export",),
    "inference.events": ("Event", "Step"),
    "inference.predictor": ("Attention", "Explanation", "Prediction", "Predictions", "Predictor"),
    "inference.summary": ("Behaviour", "Summary"),
    "inference.loading": ("load",),
    "models.blueprint": ("Blueprint",),
    "models.catalogue": ("architecture", "list_models"),
    "models.recipe": ("Detection", "Probe", "Recipe", "Stage", "Teaching"),
    "objectives.building": ("build",),
    "pictures.explaining": ("Evidence", "explain"),
    "pictures.overlays": ("overlay",),
    "records.manifest": ("Records",),
    "training.adaptation": ("adapt",),
    "training.train": ("train",),
    "video.views": ("Augment",),
}
_NAMES = {name: module for module, names in _HOMES.items() for name in names}
_MODULES = ("layers", "losses", "metrics", "registry", "video")
__all__ = ["ZooError", *_NAMES, *_MODULES]


def __getattr__(name: str) -> Any:
    with explaining_absent_packages():
        if name in _MODULES:
            return importlib.import_module(f"zoo.{name}")
        if name in _NAMES:
            return getattr(importlib.import_module(f"zoo.{_NAMES[name]}"), name)
    raise AttributeError(f"module 'zoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
