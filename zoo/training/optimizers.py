"""A stage's optimiser and its schedule."""

from typing import Any

import keras

from zoo.layers import FusedAdam
from zoo.models.recipe import Stage

_WARM_UP = 0.1


def build_optimizer(stage: Stage, steps_per_epoch: int, variables: list[keras.Variable]) -> keras.Optimizer:
    options = {
        "learning_rate": _schedule(stage, steps_per_epoch),
        "weight_decay": stage.weight_decay,
        "global_clipnorm": stage.clip_norm or None,
    }
    if stage.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(momentum=0.9, **options)
    else:
        optimizer = FusedAdam(**options)
    optimizer.exclude_from_weight_decay([variable for variable in variables if len(variable.shape) < 2])
    optimizer.build(variables)
    return optimizer


def _schedule(stage: Stage, steps_per_epoch: int) -> Any:
    schedules, rate = keras.optimizers.schedules, float(stage.learning_rate)
    if stage.schedule == "step":
        return schedules.ExponentialDecay(
            rate, stage.decay_every * steps_per_epoch, stage.decay, staircase=True
        )
    if stage.schedule == "cosine":
        steps = stage.epochs * steps_per_epoch
        warm_up = int(_WARM_UP * steps)
        start = rate / (warm_up + 1)
        return schedules.CosineDecay(start, steps - warm_up, warmup_target=rate, warmup_steps=warm_up)
    return rate
