"""What the 3D networks with Kinetics-400 weights share: loading, the classifier and the recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras import KerasTensor

from zoo.models.published import PublishedNet
from zoo.models.recipe import STRONG_AUGMENT, Probe, Recipe, Stage
from zoo.video.views import Augment
from zoo.weights import KINETICS_400


@dataclass(frozen=True)
class KineticsNet(PublishedNet):
    """Makes the layers that have weights, under their publisher's names.

    Attributes:
        norm_options: what every `ConvNorm` of the network is given.
    """

    norm_options: dict[str, Any]

    def conv_norm(
        self,
        x: KerasTensor,
        module: str,
        filters: int,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        *,
        norm: str | None = None,
        activation: str | None = "relu",
        shortcut: KerasTensor | None = None,
    ) -> KerasTensor:
        shape = {"filters": filters, "kernel_size": kernel_size, "strides": strides}
        return self._conv_norm(x, module, norm, shortcut, activation=activation, **shape, **self.norm_options)

    def classify(
        self, features: KerasTensor, module: str, classes: Sequence[str], dropout: float
    ) -> KerasTensor:
        """The logits: from the file's classifier for Kinetics-400's classes, in any order, else a new one."""
        small = keras.initializers.RandomNormal(stddev=0.01)
        layer = keras.layers.Dense(len(classes), kernel_initializer=small, name="classifier")
        logits = layer(keras.layers.Dropout(dropout, name="dropout")(features))
        if self.file:
            self.file.require_all_used(but=module)
            if set(classes) == set(KINETICS_400):
                self.file.load(layer, module)
                order = [KINETICS_400.index(name) for name in classes]
                layer.set_weights([value[..., order] for value in layer.get_weights()])
        return logits

    def recipe(self, augment: Augment = STRONG_AUGMENT) -> Recipe:
        if not self.pretrained:
            return Recipe((Stage(batch_size=8, augment=augment),))
        probe = Probe("features", "classifier")
        finetune = Stage(
            "finetune",
            unfreeze=True,
            epochs=10,
            batch_size=8,
            learning_rate=1e-4,
            clip_norm=1,
            augment=augment,
        )
        return Recipe((probe,), finetune=(probe, finetune))
