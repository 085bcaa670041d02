"""The records of published weights."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Pretrained:
    """One published set of weights.

    Attributes:
        name: what users call it, and its folder in `$ZOO_WEIGHTS`.
        files: the names of its files.
        sha256: the first file's checksum, or how it starts. None where it is not known.
        mean, std: the scaling that it expects of each channel in [0, 1].
        repo: where it is on Hugging Face.
        url: the folder that its publisher serves it from, if it has no `repo`.
    """

    name: str
    files: tuple[str, ...]
    sha256: str | None
    licence: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    repo: str = ""
    url: str = ""


def _timm_imagenet(name: str, sha256: str | None, licence: str = "Apache-2.0") -> Pretrained:
    return Pretrained(
        name,
        repo=f"timm/{name}",
        files=("model.safetensors",),
        sha256=sha256,
        licence=licence,
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    )


def _i3d(name: str, channels: int, sha256: str | None = None) -> Pretrained:
    return Pretrained(
        name,
        url="https://raw.githubusercontent.com/google-deepmind/kinetics-i3d/"
        f"0667e889a5904b4dc122e0ded4c332f49f8df42c/data/checkpoints/{name}",
        files=("model.ckpt.data-00000-of-00001", "model.ckpt.index"),
        sha256=sha256,
        licence="Apache-2.0",
        # Either way to [-1, 1]: flow is at rest at 128.
        mean=(0.5 if channels == 3 else 128 / 255,) * channels,
        std=(0.5 if channels == 3 else 127 / 255,) * channels,
    )


RESNET18 = _timm_imagenet(
    "resnet18.a1_in1k", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
)
RESNET50 = _timm_imagenet(
    "resnet50.a1_in1k", "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"
)
RESNET101 = _timm_imagenet("resnet101.a1_in1k", None)
MOBILENETV3 = _timm_imagenet(
    "mobilenetv3_large_100.ra_in1k", "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"
)
VGG16 = _timm_imagenet(
    "vgg16.tv_in1k", "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8", "BSD-3-Clause"
)
I3D = {
    weights.name: weights
    for weights in (
        _i3d("rgb_scratch", 3, "40cda3a73eba49c7cec1b125cf2197c122a1c4e08a50031b91889e9be252d1ac"),
        _i3d("rgb_imagenet", 3),
        _i3d("flow_scratch", 2),
        _i3d("flow_imagenet", 2),
    )
}
R2PLUS1D = Pretrained(
    "r2plus1d_18",
    url="https://download.pytorch.org/models",
    files=("r2plus1d_18-91a641e6.pth",),
    sha256="91a641e6",
    licence="BSD-3-Clause",
    mean=(0.43216, 0.394666, 0.37645),
    std=(0.22803, 0.22145, 0.216989),
)
XCLIP = Pretrained(
    "xclip-base-patch32",
    repo="microsoft/xclip-base-patch32",
    files=("model.safetensors",),
    sha256="abf286e8cdd0612761c3e42d3a55eca998382dfa67a04a0f3fdcdfa4f150cdbb",
    licence="MIT",
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
)
XCLIP_TOKENIZER = replace(
    XCLIP,
    files=("tokenizer.json",),
    sha256="a75dc79c6ec004a7e2d346c20e0af8d29aa2b251ea356964718aef8b8f052e80",
)
