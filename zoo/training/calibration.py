"""What a card learns from validation data, once its model is trained."""

from zoo.card import EventRule
from zoo.features.chunks import chunk_features
from zoo.features.extraction import FeaturesOf
from zoo.inference.engine import probabilities
from zoo.models.action_model import ActionModel
from zoo.progress import log
from zoo.records.manifest import StoredClip
from zoo.training.evaluation import clip_outputs
from zoo.training.stretches import hold_out
from zoo.training.thresholds import choose_clip_rule, choose_rule
from zoo.training.timed_evaluation import probabilities_from_features, with_spans


def choose_events(
    model: ActionModel, train: list[StoredClip], validation: list[StoredClip], features: FeaturesOf
) -> EventRule:
    """The rule that does best on validation data. With none, the card keeps its own."""
    card = model.card
    if card.task != "timed":
        if not validation:
            return card.events
        labels = card.label_numbers([clip.label for clip in validation])
        return choose_clip_rule(probabilities(clip_outputs(model, validation, features)["logits"]), labels)
    _, held = hold_out(train, validation)
    if not held:
        log.warning("There is too little to hold any out, so events have the standard thresholds.")
        return card.events
    score = probabilities_from_features(model, chunk_features(model, [each.clip for each in held], features))
    rule = choose_rule(with_spans(held, map(score, held)), card.classes)
    log.info(
        f"Chose on validation: an event starts at a probability of {rule.start:g}, and ends at {rule.end:g}."
    )
    return rule
