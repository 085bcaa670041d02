"""The architectures, by name."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import keras

import zoo.models
from zoo.errors import ZooError, unknown
from zoo.models.blueprint import Blueprint

Builder = TypeVar("Builder", bound=Callable[..., Blueprint | keras.Model])
_SUPPLIED = ("classes", "num_classes", "weights")
DEFAULT_READER = "xclip"  # of labels that come with no model


class _Entry(NamedTuple):
    builder: Callable[..., Any]
    classes: tuple[str, ...]
    timed: bool
    reads_text: bool


_entries: dict[str, _Entry] = {}


def architecture(
    name: str, classes: Sequence[str] = (), timed: bool = False, reads_text: bool = False
) -> Callable[[Builder], Builder]:
    """Add a builder to the catalogue.

    A builder takes `classes` (the names) or `num_classes`, `weights` if it has pretrained ones, and
    any options, each with a default. It returns a `Blueprint`, or just a functional Keras model
    from uint8 frames to logits. Give `classes` if its default weights have a classifier for them.
    A `timed` builder's first class is the background, and its blueprint has a `step`. One that `reads_text`
    knows any classes from their names, so `zoo.load` can give it `labels`.

    >>> @zoo.architecture("mean-colour")
    ... def mean_colour(num_classes):
    ...     frames = keras.Input((4, 32, 32, 3), dtype="uint8")
    ...     colour = keras.layers.GlobalAveragePooling3D()(keras.layers.Rescaling(1 / 255)(frames))
    ...     return keras.Model(frames, keras.layers.Dense(num_classes)(colour))
    """

    def register(builder: Builder) -> Builder:
        if not _is_ours(builder) and name in list_models() and _is_ours(_entries[name].builder):
            raise ZooError(f"{name!r} is one of the zoo's architectures. Choose another name.")
        _entries[name] = _Entry(builder, tuple(classes), timed, reads_text)
        return builder

    return register


def list_models() -> list[str]:
    """The names that `zoo.build` takes."""
    for module in pkgutil.iter_modules(zoo.models.__path__, "zoo.models."):
        importlib.import_module(module.name)
    return sorted(_entries)


def own_classes(name: str) -> tuple[str, ...]:
    """The classes that a pretrained model knows with no training."""
    return _entries[name].classes if name in list_models() else ()


def reads_text(name: str) -> bool:
    """Whether a model knows any classes from their names, with no training."""
    return name in list_models() and _entries[name].reads_text


def is_timed(name: str) -> bool:
    return _entry(name).timed


def summary(name: str) -> str:
    return (inspect.getdoc(_entry(name).builder) or "").partition("\n")[0]


def default_options(name: str) -> dict[str, Any]:
    return {
        parameter.name: parameter.default
        for parameter in inspect.signature(_entry(name).builder).parameters.values()
        if parameter.name not in _SUPPLIED and parameter.default is not parameter.empty
    }


def draw_up(name: str, classes: Sequence[str], weights: str | None, options: dict[str, Any]) -> Blueprint:
    """Call a builder with the arguments that it takes."""
    builder = _entry(name).builder
    for option in options.keys() - default_options(name).keys():
        raise unknown(f"{name} option", option, default_options(name) or ["(it has none)"])
    takes = inspect.signature(builder).parameters
    if "weights" not in takes and weights not in ("default", None):
        raise ZooError(f"{name} has no weights {weights!r}. Name a registered version, or leave them out.")
    for name_of, parameter in takes.items():
        if name_of not in _SUPPLIED and parameter.default is parameter.empty:
            raise ZooError(f"The builder of {name} must give {name_of} a default, or call it num_classes.")
    supplied = zip(_SUPPLIED, (classes, len(classes), weights), strict=True)
    built = builder(**{key: value for key, value in supplied if key in takes}, **options)
    return built if isinstance(built, Blueprint) else Blueprint(built)


def _entry(name: str) -> _Entry:
    if name not in list_models():
        raise unknown("model", name, list_models())
    return _entries[name]


def _is_ours(builder: Callable[..., Any]) -> bool:
    return str(builder.__module__).startswith("zoo.models.")
