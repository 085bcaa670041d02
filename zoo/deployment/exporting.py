"""A copy of a model to deploy."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras

from zoo import registry, storage
from zoo.card import ModelCard
from zoo.errors import ZooError, some, unknown
from zoo.exporters import saved_model
from zoo.exporters.graph import freeze_model
from zoo.exporters.version import FILES, require_built, require_finite, write_version
from zoo.inference.loading import find_model, is_litert
from zoo.install import explaining_absent_packages
from zoo.models.action_model import ActionModel
from zoo.records.conversion import Conversion
from zoo.records.manifest import Records
from zoo.records.sources import as_records, records_or_conversion
from zoo.training.matching import check_data

FORMATS = ("savedmodel", "litert")
_OURS = {"variables", *(name.partition("/")[0] for name in FILES)}
Source = ActionModel | registry.Version


@dataclass(frozen=True)
class Exported:
    """The result of `zoo.export`. `size` is in bytes, and `int8` compares the scores with float32's."""

    path: Path
    format: str
    size: int
    int8: dict[str, Any] | None = None

    def __fspath__(self) -> str:
        return str(self.path)


def export(
    model: ActionModel | storage.PathLike,
    out: storage.PathLike,
    format: str | None = None,
    *,
    int8: Records | storage.PathLike | None = None,
    data_format: str | None = None,
    **options: Any,
) -> Exported:
    """Write a copy of a model that `zoo.load` opens. It replaces nothing but an earlier export.

    >>> zoo.export("gym", "gym.tflite", int8="tfrecords/gym")

    Args:
        model: a registered or pretrained model's name, a version's path, or a model from `zoo.build`.
        format: `savedmodel` (a folder) or `litert` (one file, the default where `out` ends in .tflite).
        int8: records or labelled videos. It calibrates on their training clips, and scores on validation.
        data_format, **options: for those videos, `format` and the other options of `zoo.convert`.
    """
    target = storage.local_path(out)
    format = _choose_format(format, target)
    if data_format:
        options["format"] = data_format
    if int8 is not None and format != "litert":
        raise ZooError(f"--int8 is for LiteRT, but {target} would be a SavedModel. Name a .tflite file.")
    if isinstance(int8, bool) or (int8 is None and options):
        raise ZooError(
            f"{some(options) or 'int8'} needs data to calibrate on. Give --int8 records or videos."
        )
    if registry.holds(target):
        raise ZooError(f"{target} is inside the registry, whose versions never change. Export elsewhere.")
    source = _find(model)
    if format == "savedmodel":
        _write_folder(source, target)
        return Exported(target, format, storage.size_of(target))
    with explaining_absent_packages():
        report = _write_file(source, target, int8, options)
    return Exported(target, format, target.stat().st_size, report)


def _choose_format(format: str | None, target: Path) -> str:
    implied = "litert" if target.suffix.lower() == ".tflite" else "savedmodel"
    if format not in (None, *FORMATS):
        raise unknown("format", format, FORMATS)
    if format not in (None, implied):
        raise ZooError(
            f"{target} does not suit --format {format}: LiteRT files, and only they, end in .tflite. "
            "Change the name or the format."
        )
    return implied


def _find(model: ActionModel | storage.PathLike) -> Source:
    if isinstance(model, keras.Model):
        require_finite(require_built(model))
        return model
    if not isinstance(model, str | os.PathLike):
        raise ZooError(f"Cannot export a {type(model).__name__}. Give a model's name, or one from zoo.build.")
    if is_litert(model):
        raise ZooError(f"{os.fspath(model)} is an export already. Name the model that it came from.")
    return find_model(model)


def _write_folder(source: Source, target: Path) -> None:
    if target.exists():
        names = {entry.name for entry in target.iterdir()} if target.is_dir() else {target.name}
        if names and not (target.is_dir() and {registry.GRAPH, registry.CARD} <= names <= _OURS):
            raise ZooError(f"{target} exists, and is not just an export of the zoo's. Choose another name.")
    with storage.whole_folder(target.resolve()) as draft:  # a link stays, and its folder is replaced
        if isinstance(source, registry.Version):
            _copy(source, draft)
        else:
            write_version(source, draft, {})


def _copy(version: registry.Version, folder: Path) -> None:
    """A damaged version must not replace a good export, nor a harmful one be passed on."""
    saved_model.read(version.path)
    version.card  # noqa: B018
    (folder / "variables").mkdir()
    for name in FILES:
        if (version.path / name).exists():
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(version.file(name), folder / name)


def _write_file(
    source: Source, target: Path, data: Records | storage.PathLike | None, options: dict[str, Any]
) -> dict[str, Any] | None:
    from zoo.deployment.quantising import quantise
    from zoo.exporters import int8, litert, litert_file

    if target.exists():
        try:
            litert_file.read_card(target)
        except ZooError as error:
            raise ZooError(
                f"{target} exists, and is not an export of the zoo's. Choose another name."
            ) from error
    card, report = source.card, None
    planned = None if data is None else _calibration_data(card, data, options)
    if not isinstance(source, registry.Version):
        content = litert.convert(freeze_model(source), card)
    elif (source.path / registry.LITE).exists():
        content = registry.checked_bytes(source.path / registry.LITE)
        litert_file.require_builtin(content, source.path / registry.LITE)
    else:
        content = litert.convert(saved_model.read(source.path), card)
    if planned is not None:
        int8.check(content, card.architecture)
        content, report = quantise(content, card, as_records(planned))
    with storage.whole(target) as draft:
        litert_file.write(draft, content, card)
    return report


def _calibration_data(
    card: ModelCard, data: storage.PathLike, options: dict[str, Any]
) -> Records | Conversion:
    planned = records_or_conversion(data, card, **options)
    check_data(card, planned, same_flow=True)
    return planned
