"""ImageNet networks, from images to pooled features."""

from zoo.models.backbones.assembly import STAGES
from zoo.models.backbones.backbone import BACKBONES, image_features

__all__ = ["BACKBONES", "STAGES", "image_features"]
