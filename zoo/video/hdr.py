"""High-dynamic-range frames to the ordinary range and colours that networks are trained on.

Shown as they are stored, such frames look grey and flat. swscale can map them too, but takes seconds to
set that up for each file. The curves are those of ITU-R BT.2100.
"""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18  # transfer characteristics, as numbered in ITU-T H.273
_WHITE = 203  # nits
_KNEE = 0.5  # light above this share of white is compressed, not clipped
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def to_standard_range(pixels: np.ndarray, transfer: int) -> np.ndarray:
    """Map uint8 BT.2020 RGB in PQ or HLG to uint8 BT.709 RGB."""
    light = cv2.transform(cv2.LUT(pixels, _light(transfer)), _BT2020_TO_BT709)
    return cv2.convertScaleAbs(np.clip(light, 0, 1) ** np.float32(1 / 2.4), alpha=255)


@cache
def _light(transfer: int) -> np.ndarray:
    """The light for each code value, from 0 to 1."""
    signal = np.linspace(0, 1, 256)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    light = nits / _WHITE
    excess = np.maximum(light - _KNEE, 0)
    return (np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))).astype(np.float32)
