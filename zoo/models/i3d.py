"""The inflated Inception network."""

from collections.abc import Sequence

import keras
from keras import KerasTensor, ops

from zoo import errors, storage
from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.layers import ClipPool, NormalizePixels
from zoo.layers.shapes import Shape, Tensor
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_numbers
from zoo.models.kinetics import KineticsNet
from zoo.video.views import Augment
from zoo.weights import KINETICS_400, I3DCheckpoint, fetch, pretrained, skipped

_STREAMS = ("rgb", "flow")
# The channels of each block's six convolutions, in the order of `_inception`'s arguments.
_BLOCKS = {
    "Mixed_3b": (64, 96, 128, 16, 32, 32),
    "Mixed_3c": (128, 128, 192, 32, 96, 64),
    "Mixed_4b": (192, 96, 208, 16, 48, 64),
    "Mixed_4c": (160, 112, 224, 24, 64, 64),
    "Mixed_4d": (128, 128, 256, 24, 64, 64),
    "Mixed_4e": (112, 144, 288, 32, 64, 64),
    "Mixed_4f": (256, 160, 320, 32, 128, 128),
    "Mixed_5b": (256, 160, 320, 32, 128, 128),
    "Mixed_5c": (384, 192, 384, 48, 128, 128),
}
# The window and strides of the max pool that comes before a block.
_POOLS = {
    "Mixed_3b": ((1, 3, 3), (1, 2, 2)),
    "Mixed_4b": ((3, 3, 3), (2, 2, 2)),
    "Mixed_5b": ((2, 2, 2),) * 2,
}
_TAPS = {"middle": "Mixed_3c", "late": "Mixed_4f", "last": "Mixed_5c", "features": "features"}


@architecture("i3d", classes=KINETICS_400)
def i3d(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    stream: str = "rgb",
    frames: int = 32,
    size: int = 224,
    dropout: float = 0.5,
) -> Blueprint:
    """Inflated Inception: a 3D network that knows the 400 actions of Kinetics.

    After Carreira and Zisserman, "Quo Vadis, Action Recognition? A New Model and the Kinetics
    Dataset" (2017).

        frames -> 7×7×7 stem -> 9 Inception blocks -> mean -> dropout -> classifier -> logits

    With pretrained weights, plain `fit` trains the classifier, which is new unless the classes are
    Kinetics-400's. With random weights, `fit` trains everything.

    Args:
        weights: rgb_scratch, rgb_imagenet, flow_scratch, flow_imagenet, the path of a checkpoint,
            or None. "default" is the stream's `scratch` weights.
        stream: `rgb`, or `flow`, which flow weights imply. Those weights learnt from TV-L1.
        frames: how many are sampled from a video, 25 a second. The network takes any number.
        size: the side of each frame, in pixels.
        dropout: the share of features that is dropped in training.

    Example:
        model = zoo.build("i3d", classes=["squat", "lunge"], frames=16)
    """
    check_numbers(frames, size, dropout)
    if stream not in _STREAMS:
        raise errors.unknown("stream", stream, _STREAMS)
    file = None if weights is None or skipped() else _open(weights, stream)
    stream = file.stream if file else stream
    scaling = pretrained.I3D[f"{stream}_scratch"]
    flow = "tvl1" if stream == "flow" else None
    spec = InputSpec(frames, (size, size), interval=1 / 25, crop=224 / 256, flow=flow)

    net = KineticsNet(weights is not None, file, {"scale": False, "epsilon": 1e-3})
    clips = keras.Input((None, *spec.shape[1:]), dtype="uint8", name="flow" if flow else "frames")
    x = _body(net, NormalizePixels(scaling.mean, scaling.std, name="normalize")(clips))
    logits = net.classify(MeanOfPairs(name="features")(x), "Logits/Conv3d_0c_1x1", classes, dropout)
    return Blueprint(
        keras.Model(clips, logits, name="i3d"),
        {clips.name: spec},
        taps=dict(_TAPS),
        # Stretching flow would falsify the motion that it holds.
        recipe=net.recipe(Augment()) if flow else net.recipe(),
        options={"stream": stream},
    )


@keras.saving.register_keras_serializable(package="zoo")
class MeanOfPairs(keras.layers.Layer):
    """Average clips over space, and over each pair of neighbouring steps, so the two ends count half.

    At 224×224 this equals the published head, a 2×7×7 `valid` pool and a mean over time. Unlike that
    pool, it takes any size, and a single step.
    """

    def call(self, clips: Tensor) -> Tensor:
        steps = ops.mean(clips, axis=(2, 3))
        ends = (steps[:, :1] + steps[:, -1:]) / 2
        return ops.mean(ops.concatenate([ends, steps[:, 1:-1]], axis=1), axis=1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[-1])


def _open(weights: str, stream: str) -> I3DCheckpoint:
    name = f"{stream}_scratch" if weights == "default" else weights
    prefix = I3DCheckpoint.find(
        fetch(pretrained.I3D[name]) if name in pretrained.I3D else storage.local_path(name)
    )
    if prefix is None:
        raise ZooError(
            f"The weights '{weights}' are neither a checkpoint nor a name known for i3d. "
            f"Give one of {', '.join(pretrained.I3D)}, the path of a model.ckpt, or None for random weights."
        )
    file = I3DCheckpoint(prefix)
    if stream == "flow" and file.stream != "flow":
        raise ZooError(f"stream is 'flow', but {prefix} holds RGB weights. Give flow weights, or no stream.")
    if name in pretrained.I3D and not name.startswith(file.stream):
        raise ZooError(f"{prefix} holds {file.stream} weights, so it is not {name}. Replace its files.")
    return file


def _body(net: KineticsNet, x: KerasTensor) -> KerasTensor:
    x = net.conv_norm(x, "Conv3d_1a_7x7", 64, 7, 2)
    x = ClipPool("max", (1, 3, 3), (1, 2, 2), name="stem_pool")(x)
    x = net.conv_norm(x, "Conv3d_2b_1x1", 64)
    x = net.conv_norm(x, "Conv3d_2c_3x3", 192, 3)
    for name, channels in _BLOCKS.items():
        if name in _POOLS:
            x = ClipPool("max", *_POOLS[name], name=f"pool_before_{name}")(x)
        x = _inception(net, x, name, *channels)
    return x


def _inception(
    net: KineticsNet,
    x: KerasTensor,
    name: str,
    direct: int,
    wide_inner: int,
    wide: int,
    narrow_inner: int,
    narrow: int,
    pooled: int,
) -> KerasTensor:
    branches = [net.conv_norm(x, f"{name}/Branch_0/Conv3d_0a_1x1", direct)]
    for branch, inner, filters in ((1, wide_inner, wide), (2, narrow_inner, narrow)):
        reduced = net.conv_norm(x, f"{name}/Branch_{branch}/Conv3d_0a_1x1", inner)
        branches.append(net.conv_norm(reduced, f"{name}/Branch_{branch}/Conv3d_0b_3x3", filters, 3))
    peaks = ClipPool("max", 3, 1, name=f"{name}_pool")(x)
    branches.append(net.conv_norm(peaks, f"{name}/Branch_3/Conv3d_0b_1x1", pooled))
    return keras.layers.Concatenate(name=name)(branches)
