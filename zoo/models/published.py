"""What every network with published weights does to its layers."""

from dataclasses import dataclass, field
from typing import Any

import keras
from keras import KerasTensor

from zoo.layers import ConvNorm
from zoo.weights import TensorFile


@dataclass(frozen=True)
class PublishedNet:
    """Makes layers under their publisher's names, and loads each as it is made.

    Attributes:
        pretrained: freeze the layers and their statistics, and draw no random kernels.
        file: where their weights come from, if they are loaded now.
        prefix: goes before each layer's name, so that a model can hold two such networks.
    """

    pretrained: bool
    file: TensorFile | None
    prefix: str = field(default="", kw_only=True)

    def name(self, module: str) -> str:
        return self.prefix + layer_name(module)

    def _conv_norm(
        self,
        x: KerasTensor,
        module: str,
        norm: str | None,
        shortcut: KerasTensor | None,
        **options: Any,
    ) -> KerasTensor:
        layer = ConvNorm(
            frozen_statistics=self.pretrained,
            # A residual block that starts as its shortcut trains more steadily from random weights.
            gamma_initializer="ones" if shortcut is None else "zeros",
            **self._options(module),
            **options,
        )
        return self._finish(layer(x, shortcut=shortcut), layer, module, norm)

    def _options(self, module: str) -> dict[str, Any]:
        return {"name": self.name(module), "kernel_initializer": "zeros" if self.pretrained else "he_normal"}

    def _finish(
        self, output: KerasTensor, layer: keras.Layer, module: str, norm: str | None = None
    ) -> KerasTensor:
        if self.file:
            self.file.load(layer, module, norm)
        layer.trainable = not self.pretrained
        return output


def layer_name(module: str) -> str:
    return module.replace(".", "_").replace("/", "_")
