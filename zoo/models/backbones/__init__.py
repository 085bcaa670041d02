"""ImageNet networks, from images to pooled features."""

from zoo.models.backbones.assembly import STAGES
from zoo.models.backbones.backbone import BACKBONES, SCALINGS, image_features

__all__ = ["BACKBONES", "SCALINGS", "STAGES", "image_features"]
