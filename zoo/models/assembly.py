"""From a name in the catalogue to a compiled model with its card and weights."""

import dataclasses
import json
import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any

import keras

from zoo import hardware, registry, storage
from zoo import weights as pretrained
from zoo.card import BACKGROUND, STATE, ModelCard
from zoo.converters.class_count import check_class_count
from zoo.errors import ZooError, some
from zoo.layers import ClassTexts, FusedAdam
from zoo.models import catalogue
from zoo.models.action_model import ActionModel, unnamed_classes
from zoo.models.checks import checked_inputs
from zoo.progress import log

DEFAULT_CLASSES = 400


def build(
    name: str,
    classes: Sequence[str] | int | None = None,
    weights: storage.PathLike | None = "default",
    *,
    precision: str = "auto",
    **options: Any,
) -> ActionModel:
    """A compiled model with no teacher. `zoo.build` describes the arguments."""
    precision = hardware.choose_precision(precision, exact=catalogue.is_timed(name))
    if weights not in ("default", None) and registry.exists(weights):
        version = registry.find(weights)
        model = _from_version(name, version, classes, options)
        model.learnt_from = version.learnt_from
    else:
        names = _class_names(
            name, (catalogue.own_classes(name) or DEFAULT_CLASSES) if classes is None else classes
        )
        model = _assemble(name, names, None if weights is None else str(weights), options)
    model.precision = precision
    model.compile(
        optimizer=FusedAdam(),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    return model


def _assemble(
    name: str, classes: tuple[str, ...], weights: str | None, options: dict[str, Any]
) -> ActionModel:
    blueprint = catalogue.draw_up(name, classes, weights, options)
    inputs = checked_inputs(name, blueprint, len(classes))
    try:
        options = json.loads(json.dumps({**catalogue.default_options(name), **options, **blueprint.options}))
    except TypeError as error:
        raise ZooError(
            f"The options of {name} go on its card, so they must be plain data: {error}."
        ) from error
    network = blueprint.network
    model = ActionModel(
        network.inputs[0] if len(network.inputs) == 1 else network.input,
        network.outputs[0],
        name=network.name,
    )
    model.blueprint = blueprint
    model.card = ModelCard(
        name, classes, inputs, options, pretrained=weights is not None, extras=tuple(blueprint.extras)
    )
    if blueprint.step:
        sizes = {key: tensor.shape[-1] for key, tensor in blueprint.step.input.items()}
        model.card = dataclasses.replace(model.card, task="timed", state=sizes.pop(STATE), features=sizes)
    return model


def _from_version(
    name: str, version: registry.Version, classes: Sequence[str] | int | None, options: dict[str, Any]
) -> ActionModel:
    card = version.card
    if card.architecture != name:
        raise ZooError(f"{version} is a {card.architecture} model, so its weights do not fit {name}.")
    names = card.classes if classes in (None, len(card.classes)) else _class_names(name, classes)
    start = "default" if card.pretrained else None
    with pretrained.skipping():
        saved = _assemble(name, card.classes, start, card.options)
        pretrained.load_keras_weights(saved.blueprint.network, version.file(registry.WEIGHTS), name)
        saved.card = card
        if names == card.classes and options.items() <= card.options.items():
            return saved
        model = _assemble(name, names, start, {**card.options, **options})
    _carry_over(saved, model, version)
    return model


def _carry_over(saved: ActionModel, model: ActionModel, version: registry.Version) -> None:
    """Copy the weights of every layer that is the same in both. With new classes, stop at the classifier."""
    old, new = ([layer for layer in each.layers if layer.weights] for each in (saved, model))
    by_name = {layer.name: layer for layer in old}
    # Layers that Keras named have other names in each build, but the same order.
    in_order = len(old) == len(new) and saved.card.inputs.keys() == model.card.inputs.keys()
    in_order &= saved.card.features.keys() == model.card.features.keys()
    sources = old if in_order else [by_name.get(layer.name) for layer in new]
    first_classifier = min(map(new.index, model.classifiers()))
    for source, layer in zip(sources, new, strict=True):
        if layer in new[first_classifier:] and saved.card.classes != model.card.classes:
            continue
        if isinstance(layer, ClassTexts) and layer.texts != getattr(source, "texts", None):
            layer.fill()
        elif source and [w.shape for w in source.weights] == [w.shape for w in layer.weights]:
            layer.set_weights(source.get_weights())
        elif source or not layer.trainable:
            raise ZooError(f"{version} has no weights that fit the layer {layer.name}. Keep its options.")
        else:
            log.info(f"{version} has no layer {layer.name}, so that starts untrained.")


def _class_names(model: str, classes: Any) -> tuple[str, ...]:
    is_count = isinstance(classes, numbers.Integral)
    if isinstance(classes, str):
        raise ZooError(f"classes is the text {classes!r}. Give a list of names, or a count.")
    if not is_count and not hasattr(classes, "__iter__"):
        raise ZooError(f"classes is {classes!r}. Give a list of names, or a whole number.")
    classes = classes if is_count or hasattr(classes, "__len__") else list(classes)
    check_class_count(classes if is_count else len(classes), "Give each class once, not each clip's label.")
    names = unnamed_classes(classes) if is_count else tuple(map(str, classes))
    if catalogue.is_timed(model):
        actions = names[1:] if is_count else names  # a count includes the background
        names = (BACKGROUND, *(name for name in actions if name != BACKGROUND))
    if len(names) < 2:
        raise ZooError(f"A model needs at least two classes, but got {len(names)}: {some(names)}.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ZooError(f"Class names repeat: {some(repeated)}.")
    return names
