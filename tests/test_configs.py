"""Every layer, loss and metric that the package defines survives `get_config`."""

import importlib
import inspect
import json
import pkgutil

import keras
import pytest

import zoo

KINDS = (keras.Layer, keras.losses.Loss, keras.metrics.Metric)
# A value for each argument of any constructor, and never its default.
ARGUMENTS = {
    **{"frames": 3, "units": 5, "filters": 7, "width": 128, "size": 5, "piece_entries": 99},
    **{"kind": "max", "window": (1, 2, 2), "kernel_size": (1, 3, 3), "strides": (1, 2, 2), "grid": (1, 2, 2)},
    **{"padding": "valid", "activation": "relu", "epsilon": 0.01, "momentum": 0.5, "frozen_statistics": True},
    **{"kernel_initializer": "ones", "gamma_initializer": "zeros", "blank": True, "causal": True},
    **{"mean": (0.1, 0.2, 0.3), "std": (0.4, 0.5, 0.6), "texts": ("a", "Café")},
    **{"margin": 0.5, "scale": 2.0, "compare_steps": True},
    **{"num_classes": 4, "background": 1, "from_logits": True},
}
EXCEPTIONS = {"ConvNorm": {"scale": False, "padding": "symmetric"}, "ClassTexts": {"embed": None}}


def defined_classes():
    """Bases that only others build on are left out, and so are whole models."""
    found = set()
    for module in pkgutil.walk_packages(zoo.__path__, "zoo."):
        # Finding the source imports no optional package, as importing each module would.
        source = module.module_finder.find_spec(module.name).loader.get_source(module.name) or ""
        if any(word in source for word in ("keras", "zoo.layers", "zoo.losses", "zoo.metrics")):
            members = vars(importlib.import_module(module.name)).values()
            found |= {each for each in members if inspect.isclass(each) and each.__module__ == module.name}
    found = {each for each in found if issubclass(each, KINDS) and not issubclass(each, keras.Model)}
    concrete = [each for each in found if not each.__subclasses__() or is_registered(each)]
    return sorted(concrete, key=lambda each: each.__name__)


def is_registered(kind):
    return keras.saving.get_registered_object(f"zoo>{kind.__name__}") is kind


def arguments_of(kind):
    values = ARGUMENTS | EXCEPTIONS.get(kind.__name__, {})
    ours = [each for each in kind.__mro__ if each.__module__.startswith("zoo.") and "__init__" in vars(each)]
    parameters = [p for each in ours for p in list(inspect.signature(each.__init__).parameters.values())[1:]]
    return {p.name: values[p.name] for p in parameters if p.kind is not p.VAR_KEYWORD}


def settings(thing):
    public = {key: value for key, value in vars(thing).items() if not key.startswith("_")}
    plain = (bool, int, float, str, list, tuple, type(None))
    return json.dumps({key: value for key, value in public.items() if isinstance(value, plain)}, default=str)


CLASSES = defined_classes()


def test_the_walk_reaches_every_corner():
    names = {each.__name__ for each in CLASSES}
    assert {"ConvNorm", "MotionCells", "MeanOfPairs", "MatchTexts", "Cosine", "MeanAveragePrecision"} <= names


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_it_survives_its_config(kind):
    assert is_registered(kind)
    original = kind(**arguments_of(kind), name="mine")
    stored = json.dumps(keras.saving.serialize_keras_object(original))
    restored = keras.saving.deserialize_keras_object(json.loads(stored))
    assert type(restored) is kind and restored.name == "mine"
    assert settings(restored) == settings(original)
    assert json.dumps(keras.saving.serialize_keras_object(restored)) == stored
