"""Frames of stored clips, as JPEG addresses that a page holds within itself."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from zoo.card import InputSpec
from zoo.records import pipeline
from zoo.records.manifest import StoredClip
from zoo.video.views import View

FRAMES = 4
_SQUEEZED = InputSpec(FRAMES, (256, 256), crop=None)
_QUALITY = 72


@dataclass(frozen=True)
class Strip:
    """Some seconds of a clip to show, in pictures whose longer side is `side` at most."""

    clip: StoredClip
    times: tuple[float, ...]
    side: int = 176

    @classmethod
    def between(cls, clip: StoredClip, start: float, end: float) -> "Strip":
        return cls(clip, tuple(start + (np.arange(FRAMES) + 0.5) * (end - start) / FRAMES))


def read_strips(strips: Iterable[Strip]) -> dict[Strip, list[str]]:
    """All at once, since starting the pipeline takes longer than reading."""
    wanted = list(dict.fromkeys(strips))
    if not wanted:
        return {}
    looks = [
        (each.clip, View(np.array(each.times), (0, 0, each.clip.height, each.clip.width))) for each in wanted
    ]
    batches = pipeline.batches(looks, {"frames": _SQUEEZED}, 1, any_length=True)
    return {
        strip: [_address(frame, strip) for frame in batch["frames"][0]]
        for strip, batch in zip(wanted, batches, strict=True)
    }


def _address(squeezed: np.ndarray, strip: Strip) -> str:
    sides = strip.clip.width, strip.clip.height
    size = [max(round(side * min(strip.side / max(sides), 1)), 1) for side in sides]
    picture = cv2.resize(cv2.cvtColor(squeezed, cv2.COLOR_RGB2BGR), size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[
        1
    ]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
