"""Learning from several views of one recording.

After Zhang Runxiu, Xu Zhiwei and Yun Jing, whose view loss is that of SimSiam (Chen and He, 2021).
"""

import itertools
from typing import Any

import keras
from keras import ops

from zoo.losses import Contrastive, Cosine
from zoo.models.recipe import Contrast

TAPS = ("h", "z", "summary")


class OnViews(keras.Model):
    """Runs a network on (batch, views, ...), and gives each of its named outputs those two axes."""

    def __init__(self, network: keras.Model) -> None:
        super().__init__()
        self.network, self.built = network, True

    def call(self, inputs: Any, training: bool | None = None) -> dict[str, Any]:
        views = keras.tree.flatten(inputs)[0].shape[1]
        joined = keras.tree.map_structure(lambda x: ops.reshape(x, (-1, *x.shape[2:])), inputs)
        outputs = self.network(joined, training=training)
        return {
            name: ops.reshape(ops.cast(x, "float32"), (-1, views, *x.shape[1:]))
            for name, x in outputs.items()
        }


def view_loss(h: Any, z: Any, present: Any) -> Any:
    """`½ D(z₁, stop(h₂)) + ½ D(z₂, stop(h₁))` with `D = 1 − cos`, summed over each recording's pairs.

    h and z are (recordings, views, frames, channels), and `present` marks the views that are real.
    """
    distance, fixed = Cosine(reduction=None), ops.stop_gradient(h)
    total = ops.zeros_like(present[:, 0])
    for one, other in itertools.permutations(range(h.shape[1]), 2):
        total += present[:, one] * present[:, other] * distance(fixed[:, other], z[:, one]) / 2
    return ops.mean(total)


def contrast_terms(outputs: dict[str, Any], kinds: Any, present: Any, contrast: Contrast) -> dict[str, Any]:
    """The total `loss`, its two terms, and the embedding's `spread`. Equal `kinds` are drawn together."""
    clips = ops.reshape(outputs["summary"], (-1, outputs["summary"].shape[-1]))
    kinds, real = ops.repeat(kinds, present.shape[1]), ops.reshape(present, (-1,))
    terms = {
        "view": view_loss(outputs["h"], outputs["z"], present),
        "class": Contrastive(contrast.margin).of_rows(kinds, clips, real),
    }
    total = contrast.view_loss * terms["view"] + contrast.class_loss * terms["class"]
    return {"loss": total, **terms, "spread": spread(ops.stop_gradient(outputs["z"]))}


def spread(z: Any) -> Any:
    """How far the directions of z lie from their mean: near 1 if they are all about, and 0 if collapsed."""
    directions = ops.normalize(ops.reshape(z, (-1, z.shape[-1])))
    return ops.sqrt(ops.sum(ops.var(directions, 0)))


def soft_label_loss(logits: Any, wanted: Any, present: Any) -> Any:
    """Each view's cross-entropy to its recording's class probabilities."""
    losses = -ops.sum(wanted[:, None] * ops.log_softmax(logits), -1)
    return ops.sum(present * losses) / ops.sum(present)
