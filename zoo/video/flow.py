"""Optical flow as two uint8 channels: to the right, and down.

Flow is a velocity, in pixels of a frame with a short side of 256 per 1/24 s, so that it means the same
at any size and frame rate. 128 is rest, and 1 and 255 are ∓20 pixels.
"""

from typing import Any

import cv2
import numpy as np

from zoo.card import SHORT_SIDE, InputSpec
from zoo.errors import ZooError, unknown

RATE = 24
REST = 128
LEVELS_PER_PIXEL = 127 / 20
# The short side at which each kind is computed and stored. DIS finds no finer detail in a larger frame.
KINDS = {"dis": 128, "tvl1": 256}
_LONGEST = 4  # times the short side
# Flow is smooth, so this costs little, and one level is a sixth of a pixel.
_JPEG = [
    *(cv2.IMWRITE_JPEG_QUALITY, 97),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise unknown("flow", kind, KINDS)


def field_size(kind: str, height: int, width: int) -> tuple[int, int]:
    """The (height, width) of the flow of frames of this size."""
    rows, columns = (
        round(KINDS[kind] * min(side / min(height, width), _LONGEST)) for side in (height, width)
    )
    return rows, columns


def stack_times(spec: InputSpec, times: np.ndarray) -> np.ndarray:
    """The seconds of every frame or field that these moments need, moment by moment."""
    return (times[:, None] + (np.arange(spec.stack) - spec.stack // 2) / RATE).ravel()


def to_jpeg(field: np.ndarray) -> bytes:
    """As records hold it: red is to the right, and green is down."""
    across, down = cv2.split(field)
    return cv2.imencode(".jpg", cv2.merge([np.full_like(across, REST), down, across]), _JPEG)[1].tobytes()


def as_stored(field: np.ndarray) -> np.ndarray:
    """With the rounding that records give it. Where little moves, a network can tell the difference."""
    _, down, across = cv2.split(cv2.imdecode(np.frombuffer(to_jpeg(field), np.uint8), cv2.IMREAD_COLOR))  # type: ignore[arg-type]
    return cv2.merge([across, down])


class FlowEstimator:
    """Computes one kind of flow. It is for one thread at a time.

    >>> estimator = FlowEstimator("dis")
    >>> field = estimator(estimator.grey(earlier), estimator.grey(later), seconds=1 / 30)
    """

    def __init__(self, kind: str) -> None:
        check_kind(kind)
        self.kind = kind
        self._method = _dis() if kind == "dis" else _tvl1()

    def grey(self, frame: np.ndarray) -> np.ndarray:
        """An RGB frame as the estimator takes it."""
        size = field_size(self.kind, *frame.shape[:2])
        return cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), size[::-1], interpolation=cv2.INTER_LINEAR)

    def __call__(self, earlier: np.ndarray | None, later: np.ndarray, seconds: float) -> np.ndarray:
        """The motion between two grey frames that lie `seconds` apart. A first frame is at rest."""
        if earlier is None or seconds <= 0:
            return np.full((*later.shape, 2), REST, np.uint8)
        pixels = self._method.calc(earlier, later, None)
        gain = LEVELS_PER_PIXEL * SHORT_SIDE / KINDS[self.kind] / (RATE * seconds)
        levels = cv2.addWeighted(pixels, gain, pixels, 0, REST, dtype=cv2.CV_8U)
        return np.maximum(levels, 1, out=levels)  # 0 would have no mirror image


def _dis() -> Any:
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    method.setFinestScale(1)
    return method


def _tvl1() -> Any:
    if not hasattr(getattr(cv2, "optflow", None), "DualTVL1OpticalFlow_create"):
        raise ZooError(
            "TV-L1 flow needs OpenCV's contrib build: `pip uninstall opencv-python`, then "
            "`pip install opencv-contrib-python`. Or use --flow dis."
        )
    return cv2.optflow.DualTVL1OpticalFlow_create()  # type: ignore[attr-defined]
