"""X-CLIP, which matches video to text."""

from zoo.models.xclip.builder import xclip

__all__ = ["xclip"]
