"""The 18-layer ResNet whose 3D convolutions are split into space and time."""

from collections.abc import Sequence
from pathlib import Path

import keras
from keras import KerasTensor

from zoo import storage
from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.layers import NormalizePixels
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_numbers
from zoo.models.kinetics import KineticsNet
from zoo.weights import KINETICS_400, TorchFile, fetch, skipped, verify
from zoo.weights.pretrained import R2PLUS1D

# The paper's conv_4x and conv_5x are torchvision's layer3 and layer4.
_TAPS = {"middle": "layer3_1_conv2_0_3", "last": "layer4_1_conv2_0_3", "features": "features"}


@architecture("r2plus1d", classes=KINETICS_400)
def r2plus1d(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    frames: int = 16,
    size: int = 112,
    dropout: float = 0.0,
) -> Blueprint:
    """R(2+1)D-18: a ResNet over space and time that knows the 400 actions of Kinetics.

    After Tran et al., "A Closer Look at Spatiotemporal Convolutions for Action Recognition" (2018),
    in the form that torchvision's weights have.

        frames -> stem -> 8 residual blocks of 2 × (1×3×3 -> 3×1×1) -> mean -> dropout -> classifier -> logits

    With pretrained weights, plain `fit` trains the classifier, which is new unless the classes are
    Kinetics-400's. With random weights, `fit` trains everything.

    Args:
        weights: "default" or r2plus1d_18 for torchvision's, the path of a state dict, or None.
        frames: how many are sampled from a video, 15 a second. The network takes any number.
        size: the side of each frame, in pixels.
        dropout: the share of features that is dropped in training.

    Example:
        model = zoo.build("r2plus1d", classes=["squat", "lunge"])
    """
    check_numbers(frames, size, dropout)
    file = None if weights is None or skipped() else TorchFile(_locate(weights), R2PLUS1D.name)
    net = KineticsNet(weights is not None, file, {"padding": "symmetric"})
    clips = keras.Input((None, size, size, 3), dtype="uint8", name="frames")
    x = NormalizePixels(R2PLUS1D.mean, R2PLUS1D.std, name="normalize")(clips)
    x = net.conv_norm(x, "stem.0", 45, (1, 7, 7), (1, 2, 2), norm="stem.1")
    x = net.conv_norm(x, "stem.3", 64, (3, 1, 1), norm="stem.4")
    for stage, filters in enumerate((64, 128, 256, 512), start=1):
        x = _block(net, x, f"layer{stage}.0", filters, stride=1 if stage == 1 else 2)
        x = _block(net, x, f"layer{stage}.1", filters, stride=1)
    features = keras.layers.GlobalAveragePooling3D("channels_last", name="features")(x)
    return Blueprint(
        keras.Model(clips, net.classify(features, "fc", classes, dropout), name="r2plus1d"),
        InputSpec(frames, (size, size), interval=1 / 15, crop=112 / 128),
        taps=dict(_TAPS),
        recipe=net.recipe(),
    )


def _locate(weights: str) -> Path:
    if weights in ("default", R2PLUS1D.name):
        return fetch(R2PLUS1D)
    path = storage.local_path(weights)
    if not path.is_file():
        raise ZooError(
            f"The weights '{weights}' are neither a file nor a name known for r2plus1d. "
            f"Give 'default', '{R2PLUS1D.name}', a .pth file's path, or None for random weights."
        )
    if path.name in R2PLUS1D.files:
        verify(path, R2PLUS1D)
    return path


def _block(net: KineticsNet, x: KerasTensor, name: str, filters: int, stride: int) -> KerasTensor:
    # So many channels between space and time give the parameters of a 3×3×3 convolution.
    inner = 27 * x.shape[-1] * filters // (9 * x.shape[-1] + 3 * filters)

    def split_conv(y: KerasTensor, conv: str, step: int, shortcut: KerasTensor | None = None) -> KerasTensor:
        y = net.conv_norm(y, f"{conv}.0.0", inner, (1, 3, 3), (1, step, step), norm=f"{conv}.0.1")
        return net.conv_norm(
            y, f"{conv}.0.3", filters, (3, 1, 1), (step, 1, 1), norm=f"{conv}.1", shortcut=shortcut
        )

    shortcut = x
    if stride > 1:
        down = f"{name}.downsample"
        shortcut = net.conv_norm(x, f"{down}.0", filters, 1, stride, norm=f"{down}.1", activation=None)
    return split_conv(split_conv(x, f"{name}.conv1", stride), f"{name}.conv2", 1, shortcut)
