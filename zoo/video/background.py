"""What differs from a fixed camera's empty scene, and which of that moves."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from zoo.video.rectangles import Rectangle

_LEAST_CONTRAST = 14.0  # grey levels
_NOISE_MULTIPLE = 3.0  # of the median difference
_BOTH_NOISY = math.sqrt(2)  # two frames differ by more than a frame and the background, which is a mean
_STEADY_GAIN = 0.02  # a smaller change of exposure is not followed, so that errors cannot add up
_BLACK, _BURNT_OUT = 4, 245  # grey levels; the first keeps ratios steady in the dark
_SWITCHED_GAIN = 1.5
_SWITCHED_SHARE = 0.1  # of the frame, coming to differ at one look
_LEAST_PIXELS = 10
_RECENT = 0.7  # seconds
_SCENERY_AFTER = 2.0  # seconds of stillness
_DRIFT_SECONDS = 4.0
_NEIGHBOURS, _JOIN = np.ones((3, 3), np.uint8), np.ones((5, 3), np.uint8)


class Blob(NamedTuple):
    """A patch that differs from the background.

    Attributes:
        moving: it has changed at this look and just before, which a lamp or a screen that comes on has not.
        ghost: its outline is in the background and not in the frame, so it is where something used to be.
    """

    box: Rectangle
    moving: bool
    ghost: bool


class Background:
    """Starts as the first frame, whoever is in it. It takes small uint8 RGB frames."""

    def __init__(self, seconds: float, pixels: np.ndarray) -> None:
        self._restart(seconds, _smooth(pixels))

    def _restart(self, seconds: float, frame: np.ndarray) -> None:
        self._scene, self._settled = frame, frame.copy()
        self._changed_at = np.full(frame.shape[:2], -np.inf)
        self._seconds, self._share = seconds, 0.0

    def compare(self, seconds: float, pixels: np.ndarray, keep: Rectangle | None) -> list[Blob] | None:
        """The blobs, or None if the lighting changed and the background is now this frame.

        Whatever stays still becomes background, except inside `keep`.
        """
        frame = _smooth(pixels)
        gain = np.median(
            ((frame[::4, ::4] + _BLACK) / (self._scene[::4, ::4] + _BLACK)).reshape(-1, 3), axis=0
        )
        shift = np.abs(np.log(gain)).max()
        if shift > _STEADY_GAIN:
            self._scene, self._settled = (
                _exposed(each, gain, frame) for each in (self._scene, self._settled)
            )
        noise = float(np.median(_difference(frame, self._scene)[::3, ::3]))
        # Lamps and screens do not follow the room's gain.
        threshold = max(_LEAST_CONTRAST, _NOISE_MULTIPLE * noise) + 128 * shift
        differs = _difference_beyond_shake(frame, self._scene) > threshold
        share = float(differs.mean())
        if shift > math.log(_SWITCHED_GAIN) or share - self._share > _SWITCHED_SHARE:
            self._restart(seconds, frame)
            return None

        # Each pixel is compared with its value when it last changed, so slow movement counts at any rate.
        changed = _difference(frame, self._settled) > _BOTH_NOISY * threshold
        recent = self._changed_at >= min(seconds - _RECENT, self._seconds)
        cv2.copyTo(frame, changed.view(np.uint8), self._settled)
        self._changed_at[changed] = seconds
        blobs = self._blobs(frame, differs, changed, recent)

        rate = -math.expm1((self._seconds - seconds) / _DRIFT_SECONDS)
        cv2.accumulateWeighted(frame, self._scene, rate, (~differs).view(np.uint8))
        scenery = differs & (self._changed_at < seconds - _SCENERY_AFTER)
        if keep:
            scenery[keep.pixels] = False
        cv2.copyTo(frame, scenery.view(np.uint8), self._scene)
        self._seconds, self._share = seconds, share
        return blobs

    def _blobs(
        self, frame: np.ndarray, differs: np.ndarray, changed: np.ndarray, recent: np.ndarray
    ) -> list[Blob]:
        if not differs.any():
            return []
        mask = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, _JOIN)
        count, labels, measures, _ = cv2.connectedComponentsWithStats(mask)
        now, before = (np.bincount(labels[each], minlength=count) for each in (changed, recent))
        outline = mask > cv2.erode(mask, _NEIGHBOURS)
        in_frame, in_scene = (
            np.bincount(labels[outline], _edges(each)[outline].sum(-1), count)
            for each in (frame, self._scene)
        )
        return [
            Blob(
                Rectangle.of_size(top, left, height, width),
                moving=min(now[label], before[label]) >= 2,
                ghost=in_scene[label] > 1.2 * in_frame[label],
            )
            for label, (left, top, width, height, area) in enumerate(measures.tolist())
            if label and area >= _LEAST_PIXELS
        ]


def _smooth(pixels: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(pixels.astype(np.float32), (3, 3), 0)


def _difference(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(one, other))
    return np.maximum(np.maximum(red, green), blue)


def _difference_beyond_shake(frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """Leaves out what moving the camera by half a pixel would explain."""
    darkest, brightest = ((scene + extreme(scene, _NEIGHBOURS)) / 2 for extreme in (cv2.erode, cv2.dilate))
    return _difference(frame, cv2.min(cv2.max(frame, darkest), brightest))


def _exposed(earlier: np.ndarray, gain: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """An earlier picture at the frame's exposure. What is burnt out in both stays so."""
    scaled = np.clip((earlier + _BLACK) * gain - _BLACK, 0, 255)
    return np.where(cv2.min(earlier, frame) > _BURNT_OUT, earlier, scaled)


def _edges(frame: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(frame, cv2.MORPH_GRADIENT, _NEIGHBOURS)
