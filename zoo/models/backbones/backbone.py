"""The backbones by name, with their weights."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from keras import KerasTensor

from zoo import errors, storage
from zoo.errors import ZooError
from zoo.layers import NormalizePixels
from zoo.layers.min_max import MinMaxPixels
from zoo.models.backbones.assembly import Assembly, Insert
from zoo.models.backbones.mobilenet import mobilenetv3
from zoo.models.backbones.resnet import resnet
from zoo.models.backbones.vgg import vgg16
from zoo.video import flow
from zoo.weights import Pretrained, TimmFile, fetch, pretrained, skipped

IMAGENET_CLASSES = 1000
SCALINGS = ("weights", "minmax")
# With this, a pixel of motion has about the contrast of an edge in a photograph.
_FLOW_DEVIATION = 0.005


@dataclass(frozen=True)
class Backbone:
    """How to add a network's layers, its default weights, and timm's names for its last and first layers.

    Attributes:
        head: the modules before the classifier that only it needs.
    """

    add_layers: Callable[[Assembly, KerasTensor], KerasTensor]
    weights: Pretrained
    classifier: str = "fc"
    stem: str = "conv1"
    head: tuple[str, ...] = ()


BACKBONES = {
    "resnet18": Backbone(partial(resnet, depths=(2, 2, 2, 2), bottleneck=False), pretrained.RESNET18),
    "resnet50": Backbone(partial(resnet, depths=(3, 4, 6, 3), bottleneck=True), pretrained.RESNET50),
    "resnet101": Backbone(partial(resnet, depths=(3, 4, 23, 3), bottleneck=True), pretrained.RESNET101),
    "mobilenetv3": Backbone(mobilenetv3, pretrained.MOBILENETV3, "classifier", "conv_stem"),
    "vgg16": Backbone(vgg16, pretrained.VGG16, "head.fc", "features.0", head=("pre_logits",)),
}


def image_features(
    images: KerasTensor,
    backbone: str,
    weights: storage.PathLike | None = "default",
    *,
    insert: Insert = lambda stage, x: x,
    peak: bool = False,
    classify: bool = False,
    grid: bool = False,
    prefix: str = "",
    scaling: str = "weights",
) -> KerasTensor:
    """Add a backbone's layers to a functional model, from uint8 RGB images to (batch, channels).

    Images with other than three channels are stacks of flow. Each channel of their first kernel starts
    as the mean of the RGB kernel.

    Args:
        weights: "default" or the weights' name for ImageNet's, the path of a timm safetensors file,
            or None for random ones. All but random ones are frozen, and their batch-norm statistics
            stay frozen when the layers are made trainable.
        insert: adds layers before the last block of each stage, given its name and that block's input.
            VGG16's stages are those with a ResNet's resolutions, so its res5 follows the last pool.
        peak: take each channel of a ResNet or VGG16 at its maximum over space, not its mean.
        classify: go on to the logits of ImageNet's classes.
        grid: stop before pooling, at the last map that has 1/16 of the image's size.
        prefix: goes before each layer's name.
        scaling: `weights` scales RGB by the mean and deviation that they expect, and `minmax` scales each
            image to [0, 1] by its own range. Flow keeps its own scaling, since its size is the speed.

    Example:
        images = keras.Input((224, 224, 3), dtype="uint8")
        encoder = keras.Model(images, image_features(images, "resnet18"))
    """
    if not isinstance(backbone, str) or backbone not in BACKBONES:
        raise errors.unknown("backbone", backbone, BACKBONES)
    if scaling not in SCALINGS:
        raise errors.unknown("scaling", scaling, SCALINGS)
    chosen = BACKBONES[backbone]
    unread = () if classify else (*chosen.head, chosen.classifier)
    file = None if weights is None or skipped() else TimmFile(_locate(weights, backbone), backbone, unread)
    net = Assembly(weights is not None, file, insert=insert, peak=peak, classify=classify, prefix=prefix)
    mean, std = chosen.weights.mean, chosen.weights.std
    if (channels := images.shape[-1]) != len(mean):
        # The kernel sums over the channels, so the deviation grows with their number.
        mean, std = (flow.REST / 255,) * channels, (_FLOW_DEVIATION * channels,) * channels
        if file:
            file.widen(chosen.stem, channels)
    name, by_range = net.name("normalize"), scaling == "minmax" and channels == len(chosen.weights.mean)
    scale = MinMaxPixels(name=name) if by_range else NormalizePixels(mean, std, name=name)
    x = chosen.add_layers(net, scale(images))
    if classify:
        x = net.dense(x, chosen.classifier, IMAGENET_CLASSES)
    if file:
        file.require_all_used(but=chosen.classifier)
    return net.grids[0] if grid else x


def _locate(weights: storage.PathLike, backbone: str) -> Path:
    published = BACKBONES[backbone].weights
    if weights in ("default", published.name):
        return fetch(published)
    if isinstance(weights, str | os.PathLike) and (path := storage.local_path(weights)).is_file():
        return path
    raise ZooError(
        f"The weights '{weights}' are neither a file nor a name known for the backbone {backbone}. "
        f"Give 'default', '{published.name}', a timm safetensors file's path, or None for random weights."
    )
