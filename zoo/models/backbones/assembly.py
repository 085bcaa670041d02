"""Adding a backbone's layers under timm's names, and loading each as it is made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
from keras import KerasTensor

from zoo.layers import ConvNorm
from zoo.weights import TimmFile

STAGES = ("res2", "res3", "res4", "res5")  # at 1/4, 1/8, 1/16 and 1/32 of the image's size

Insert = Callable[[str, KerasTensor], KerasTensor]


@dataclass(frozen=True)
class Assembly:
    """Makes the layers that have weights.

    Attributes:
        pretrained: freeze the layers and their statistics, and draw no random kernels.
        file: where their weights come from, if they are loaded now.
        insert: given a stage's name and the input of its last block, returns that block's new input.
        peak: pool by the maximum, where no pretrained layer reads the result.
    """

    pretrained: bool
    file: TimmFile | None
    insert: Insert
    peak: bool

    def conv_norm(
        self,
        x: KerasTensor,
        module: str,
        norm: str,
        filters: int | None,
        kernel_size: int = 1,
        strides: int = 1,
        *,
        activation: str | None = None,
        shortcut: KerasTensor | None = None,
    ) -> KerasTensor:
        layer = ConvNorm(
            filters,
            kernel_size,
            strides,
            padding="symmetric",
            activation=activation,
            frozen_statistics=self.pretrained,
            # A residual block that starts as its shortcut trains more steadily from random weights.
            gamma_initializer="ones" if shortcut is None else "zeros",
            **self._options(module),
        )
        return self._finish(layer(x, shortcut=shortcut), layer, module, norm)

    def dense(self, x: KerasTensor, module: str, units: int, activation: str | None = None) -> KerasTensor:
        layer = keras.layers.Dense(units, activation, **self._options(module))
        return self._finish(layer(x), layer, module)

    def _options(self, module: str) -> dict[str, Any]:
        return {"name": layer_name(module), "kernel_initializer": "zeros" if self.pretrained else "he_normal"}

    def _finish(
        self, output: KerasTensor, layer: keras.Layer, module: str, norm: str | None = None
    ) -> KerasTensor:
        if self.file:
            self.file.load(layer, module, norm)
        layer.trainable = not self.pretrained
        return output


def layer_name(module: str) -> str:
    return module.replace(".", "_")


def global_pool(x: KerasTensor, name: str = "global_pool") -> KerasTensor:
    return keras.layers.GlobalAveragePooling2D("channels_last", name=layer_name(name))(x)
