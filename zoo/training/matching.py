"""Whether data suits a model, and what its card learns from the data."""

import dataclasses
import statistics

from zoo import storage
from zoo.card import BACKGROUND, BOXES, UNSURE_BELOW, ModelCard
from zoo.errors import ZooError
from zoo.models import defaults
from zoo.models.action_model import ActionModel, unnamed_classes
from zoo.objectives.soft_transfer import TaughtModel
from zoo.records.conversion import Conversion
from zoo.records.manifest import Records
from zoo.video.person import describe


def check_data(card: ModelCard, data: Records | Conversion, same_flow: bool = False) -> None:
    """With `same_flow`, the model is to be scored, so the data must have its kind of flow and its crop."""
    name = card.architecture
    if data.timed and card.task != "timed":
        raise ZooError(
            f"{name} labels whole clips, but these labels are timed. Use {defaults.TIMED}, "
            "or cut the videos into clips."
        )
    if card.task == "timed" and not data.timed:
        raise ZooError(f"{name} needs timed labels. Give a table of video, label, start and end.")
    if card.inputs and data.features:
        raise ZooError(
            f"This {name} takes video, but the data is ready-made features. "
            f"Give videos, or build a model with features={data.features}."
        )
    offered = {f"{stream}_features": size for stream, size in data.features.items()}
    if not card.inputs and not card.features.items() <= offered.items():
        raise ZooError(
            f"This {name} takes ready-made features of sizes {card.features}, but the data has "
            f"{offered or 'only videos'}. Give features from the same extractors."
        )
    if card.flow and (not data.flow or (same_flow and data.flow != card.flow)):
        raise ZooError(
            f"This {name} takes {card.flow} optical flow, but the data has {data.flow or 'none'}. "
            f"Convert the videos with --flow {card.flow}."
        )
    person = data.options.get("person") if isinstance(data, Records) else data.options.person
    # Training may teach a crop to a model that has none.
    if person != card.person and (same_flow or card.person):
        option = "and a table of their boxes" if card.person == BOXES else card.person or "none"
        raise ZooError(
            f"This {name} takes frames {describe(card.person)}, but the data's are {describe(person)}. "
            f"Convert the videos with --person {option}."
        )


def match_records(model: ActionModel, records: Records) -> None:
    """Note on the card how the training frames were stored, and name classes that were given as a count."""
    card = model.card
    check_data(card, records)
    if records.timed and card.inputs and not card.pretrained:
        raise ZooError(
            "A timed model's extractors stay frozen, so they cannot be random. Leave out --weights."
        )
    unnamed = unnamed_classes(len(records.classes))
    if records.timed:
        unnamed = (BACKGROUND, *unnamed[1:])
    named = card.classes != unnamed or set(records.classes) <= set(card.classes)
    stored = {option: records.options[option] for option in ("short_side", "max_rate")}
    stored["person"] = records.options.get("person")
    clips = records.clips("train") or records.index
    model.card = dataclasses.replace(
        card,
        classes=card.classes if named else records.classes,
        inputs={
            name: dataclasses.replace(spec, **stored, flow=spec.flow and records.flow)
            for name, spec in card.inputs.items()
        },
        temperature=1.0,  # more training would outdate both
        unsure_below=UNSURE_BELOW,
        window=card.window if records.timed else round(statistics.median(c.duration for c in clips), 3),
    )


def require_labels(source: Records | Conversion, path: storage.PathLike) -> None:
    if not source.labelled:
        raise ZooError(
            f"{storage.locate(path)} has no labels. Give it as --unlabelled beside labelled data, "
            "or adapt a registered model to it with --from."
        )


def require_classes(source: Records | Conversion, path: storage.PathLike) -> None:
    require_labels(source, path)
    if source.timed and len(source.classes) < 2:
        raise ZooError(f"No span in {storage.locate(path)} has a label. Label at least one action.")
    if len(source.classes) < 2:
        raise ZooError(
            f"{storage.locate(path)} has only one class, {source.classes[0]!r}. "
            "A classifier needs at least two: add videos of another class."
        )


def require_teacher(model: ActionModel, unlabelled: storage.PathLike | None) -> None:
    if unlabelled and not isinstance(model, TaughtModel):
        raise ZooError(
            "Only a teacher, or marnet's first stage in zoo.train, learns from unlabelled videos. "
            "Name a --teacher, or leave them out."
        )
