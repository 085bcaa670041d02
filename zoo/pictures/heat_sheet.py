"""A picture of a clip's frames, each with its heat map, its time and its share."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from zoo import storage
from zoo.inference.predictor import Attention
from zoo.pictures.lettering import Lettering, stamp
from zoo.pictures.targets import PICTURE_FORMATS, SIGNATURE

_COLUMNS, _TILE, _GAP, _BAR = 4, 256, 8, 6
_TITLE, _TEXT = 24, 16
_PAPER, _BAR_COLOUR = 24, (255, 190, 0)
_MOST_TINT = 0.6


def draw(
    label: str,
    frames: Sequence[Attention],
    pixels: np.ndarray,
    heat: np.ndarray,
    aspect: float,
    lettering: Lettering,
) -> np.ndarray:
    """The sheet as uint8 RGB. `aspect` is a frame's true width over its height."""
    aspect = min(max(aspect, 0.5), 3)
    size = (round(_TILE * min(aspect, 1)), round(_TILE / max(aspect, 1)))
    most = max(weight for _, weight in frames) or 1
    tiles = [
        _tile(_tinted(picture, cells / (heat.max() or 1), size), frame, frame.weight / most, lettering)
        for picture, cells, frame in zip(pixels, heat, frames, strict=True)
    ]
    height, width = (max(tile.shape[axis] for tile in tiles) + _GAP for axis in (0, 1))
    inner = _COLUMNS * width - _GAP
    header = [lettering.plate(label, "", _TITLE, inner), lettering.plate(_legend(frames), "", _TEXT, inner)]
    top = sum(map(len, header)) + 2 * _GAP
    sheet = np.full((top + math.ceil(len(tiles) / _COLUMNS) * height, inner + 2 * _GAP, 3), _PAPER, np.uint8)
    stamp(sheet, header[0], _GAP, _GAP, shade=0)
    stamp(sheet, header[1], _GAP + len(header[0]), _GAP, shade=0)
    for place, tile in enumerate(tiles):
        row, column = divmod(place, _COLUMNS)
        sheet[top + row * height :, _GAP + column * width :][: len(tile), : tile.shape[1]] = tile
    return sheet


def write(target: Path, sheet: np.ndarray) -> None:
    notes = PngInfo()
    notes.add_text("comment", SIGNATURE)
    with storage.whole(target) as draft:
        kind = PICTURE_FORMATS[target.suffix.lower()]
        Image.fromarray(sheet).save(draft, kind, pnginfo=notes, comment=SIGNATURE, quality=92)


def _legend(frames: Sequence[Attention]) -> str:
    if any(weight for _, weight in frames):
        return "Hiding the coloured parts lowers this label's score: yellow most, red less."
    return "No frame lowers this label's score when it alone is hidden. Any colour marks regions that do."


def _tinted(picture: np.ndarray, cells: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The frame loses its own colours, which could be taken for heat."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_CUBIC)[
        ..., None
    ]
    heat = cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC).clip(0, 1)[..., None]
    colour = np.array([255, 0, 0]) + heat**2 * np.array([0, 230, 0])
    tint = _MOST_TINT * heat
    return (grey * (1 - tint) + colour * tint).astype(np.uint8)


def _tile(picture: np.ndarray, frame: Attention, length: float, lettering: Lettering) -> np.ndarray:
    height, width = picture.shape[:2]
    caption = lettering.plate(f"{frame.time:.2f} s", f"{frame.weight:.0%}", _TEXT, width)
    tile = np.full((height + _BAR + len(caption), width, 3), _PAPER, np.uint8)
    tile[:height] = picture
    tile[height : height + _BAR, : round(length * width)] = _BAR_COLOUR
    stamp(tile, caption, height + _BAR, 0, shade=0)
    return tile
