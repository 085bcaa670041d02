"""What a card learns from validation data, once its model is trained."""

import dataclasses

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from zoo.card import UNSURE_BELOW, EventRule, ModelCard
from zoo.features.chunks import chunk_features
from zoo.features.extraction import FeaturesOf
from zoo.models.action_model import ActionModel
from zoo.progress import log
from zoo.records.manifest import StoredClip
from zoo.training.evaluation import clip_outputs
from zoo.training.stretches import hold_out
from zoo.training.thresholds import choose_clip_rule, choose_rule
from zoo.training.timed_evaluation import probabilities_from_features, with_spans

# The accuracy that answers must reach on held-out clips to count as sure.
SURE_ACCURACY = 0.9
_TEMPERATURES = (0.01, 100)


def calibrate(
    model: ActionModel,
    train: list[StoredClip],
    validation: list[StoredClip],
    features: FeaturesOf,
    held_out: dict[str, list],
) -> ModelCard:
    """The model's card, with what `held_out` logits, or else the validation clips, choose for it.

    With neither, the card stays as it is.
    """
    card = model.card
    if card.task == "timed":
        return dataclasses.replace(card, events=_choose_timed_rule(model, train, validation, features))
    if held_out:
        logits, labels = np.array(held_out["logits"]), np.array(held_out["labels"])
    elif validation:
        logits = clip_outputs(model, validation, features)["logits"]
        labels = np.array(card.label_numbers([clip.label for clip in validation]))
    else:
        return card
    card = dataclasses.replace(card, temperature=fit_temperature(logits, labels))
    scores = card.probabilities(logits)
    card = dataclasses.replace(
        card, unsure_below=choose_unsure_below(scores, labels), events=choose_clip_rule(scores, labels)
    )
    log.info(
        f"Calibrated on {len(labels)} held-out clips: the temperature is {card.temperature:g}, "
        f"and a score below {card.unsure_below:g} is unsure."
    )
    return card


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature with the least cross-entropy on held-out (clips, classes) logits.

    As in Platt scaling, n clips can vouch for a probability of (n + 1) / (n + 2) at most, and the rest of
    each target goes to the likeliest other class. Without that, a few right answers would give zero.
    """
    logits, rows = np.asarray(logits, float), np.arange(len(labels))
    if logits.shape[1] < 2 or not np.ptp(logits, axis=1).any():
        return 1.0
    rivals = np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, logits).max(1)
    doubt = 1 / (len(labels) + 2)
    targets = (1 - doubt) * logits[rows, labels] + doubt * rivals

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return float(np.mean(logsumexp(logits * scale, 1) - targets * scale))

    best = minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded")
    return float(f"{np.exp(best.x):.3g}")


def choose_unsure_below(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The lowest score, from 0.6 to 0.9, at or above which nine answers in ten were right."""
    best, correct = probabilities.max(1), probabilities.argmax(1) == labels
    for threshold in np.arange(UNSURE_BELOW, SURE_ACCURACY, 0.01).round(2):
        if (sure := best >= threshold).any() and correct[sure].mean() >= SURE_ACCURACY:
            return float(threshold)
    return SURE_ACCURACY


def _choose_timed_rule(
    model: ActionModel, train: list[StoredClip], validation: list[StoredClip], features: FeaturesOf
) -> EventRule:
    card = model.card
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
