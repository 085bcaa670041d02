"""The records of published weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pretrained:
    """One published set of weights.

    Attributes:
        name: what users call it, and its folder in `$ZOO_WEIGHTS`.
        repo, file: where it is on Hugging Face.
        sha256: the file's checksum. None where it is not known, and so is not checked.
        mean, std: the scaling that it expects of RGB in [0, 1].
    """

    name: str
    repo: str
    file: str
    sha256: str | None
    licence: str
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


def _timm_imagenet(name: str, sha256: str | None) -> Pretrained:
    return Pretrained(
        name,
        repo=f"timm/{name}",
        file="model.safetensors",
        sha256=sha256,
        licence="Apache-2.0",
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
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
