"""Adding a backbone's layers under timm's names, and loading each as it is made."""

from collections.abc import Callable
from dataclasses import dataclass, field

import keras
from keras import KerasTensor

from zoo.models.published import PublishedNet

STAGES = ("res2", "res3", "res4", "res5")  # at 1/4, 1/8, 1/16 and 1/32 of the image's size

Insert = Callable[[str, KerasTensor], KerasTensor]


@dataclass(frozen=True)
class Assembly(PublishedNet):
    """Makes the layers that have weights.

    Attributes:
        insert: given a stage's name and the input of its last block, returns that block's new input.
        peak: pool by the maximum, where no pretrained layer reads the result.
        classify: ImageNet's classifier follows.
        grids: receives the last map that has 1/16 of the image's size.
    """

    insert: Insert
    peak: bool
    classify: bool
    grids: list[KerasTensor] = field(default_factory=list)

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
        shape = {"filters": filters, "kernel_size": kernel_size, "strides": strides}
        return self._conv_norm(x, module, norm, shortcut, padding="symmetric", activation=activation, **shape)

    def conv(self, x: KerasTensor, module: str, filters: int, kernel_size: int, padding: str) -> KerasTensor:
        """With a bias and a ReLU, and no norm."""
        layer = keras.layers.Conv2D(
            filters, kernel_size, 1, padding, "channels_last", activation="relu", **self._options(module)
        )
        return self._finish(layer(x), layer, module)

    def dense(self, x: KerasTensor, module: str, units: int, activation: str | None = None) -> KerasTensor:
        layer = keras.layers.Dense(units, activation, **self._options(module))
        return self._finish(layer(x), layer, module)

    def last_pool(self, x: KerasTensor) -> KerasTensor:
        if self.peak:
            return keras.layers.GlobalMaxPooling2D("channels_last", name=self.name("peak"))(x)
        return self.global_pool(x)

    def global_pool(self, x: KerasTensor, name: str = "global_pool") -> KerasTensor:
        return keras.layers.GlobalAveragePooling2D("channels_last", name=self.name(name))(x)
