"""Stick figures whose actions differ only in how they move.

In a clip, every figure holds each of its limbs in the same range of poses, so no single frame gives
its class away. Place, size, colours, speed and phase are random.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

ACTIONS = ("jump", "kick", "slide", "wave")
SIDE, RATE, FRAMES = 96, 15, 24
Pose = dict[str, float]  # how far each action has swung, from -1 to 1


class Camera(NamedTuple):
    """How a figure appears. `unit` is its arm's length in pixels.

    `turn` is the camera's angle around the figure, and `tilt` its angle from level, in radians.
    """

    paper: list[int]
    ink: list[int]
    centre: np.ndarray
    unit: float
    turn: float
    tilt: float

    @classmethod
    def random(cls, rng: np.random.Generator, turn: float = 0, tilt: float = 0) -> "Camera":
        paper, ink = rng.integers(170, 256, 3).tolist(), rng.integers(0, 90, 3).tolist()
        return cls(paper, ink, SIDE * rng.uniform(0.44, 0.56, 2), SIDE * rng.uniform(0.15, 0.19), turn, tilt)

    def film(self, poses: Iterable[Pose]) -> list[np.ndarray]:
        return [self._draw(pose) for pose in poses]

    def _draw(self, pose: Pose) -> np.ndarray:
        picture = np.full((SIDE, SIDE, 3), self.paper, np.uint8)
        hip = complex(0.5 * pose["slide"], 0.3 + 0.4 * pose["jump"])
        bones = [(hip, hip - 1.1j)]
        # The angles are from straight down.
        limbs = [(hip - 0.9j, 1.6 + pose["wave"], 1.0), (hip, 0.6 + 0.5 * pose["kick"], 1.2)]
        for joint, angle, length in limbs:
            bones += [(joint, joint + cmath.rect(length, math.pi / 2 + side * angle)) for side in (1, -1)]
        for start, end in bones:
            cv2.line(picture, self._pixel(start), self._pixel(end), self.ink, 3, cv2.LINE_AA)
        cv2.circle(picture, self._pixel(hip - 1.4j), round(0.3 * self.unit), self.ink, -1, cv2.LINE_AA)
        return picture

    def _pixel(self, point: complex) -> tuple[int, int]:
        seen = complex(point.real * math.cos(self.turn), point.imag) * cmath.rect(self.unit, self.tilt)
        return round(self.centre[0] + seen.real), round(self.centre[1] + seen.imag)


def perform(action: str, rng: np.random.Generator) -> list[Pose]:
    """One action from the first frame to the last, with the rest of the body held in a random pose."""
    phases = dict(zip(ACTIONS, rng.uniform(0, math.tau, len(ACTIONS)), strict=True))
    speed = math.tau * rng.uniform(0.9, 1.5) / RATE
    poses = []
    for _ in range(FRAMES):
        phases[action] += speed
        poses.append({name: math.sin(phase) for name, phase in phases.items()})
    return poses


def follow(script: Sequence[tuple[str, float, float]], seconds: float) -> list[Pose]:
    """A figure at rest, but for each (action, start, end). Whole swings bring it back to rest."""
    poses = [dict.fromkeys(ACTIONS, 0.0) for _ in range(round(seconds * RATE))]
    for action, start, end in script:
        swings = max(round(end - start), 1)
        for number in range(math.ceil(start * RATE), math.ceil(end * RATE)):
            poses[number][action] = math.sin(math.tau * swings * (number / RATE - start) / (end - start))
    return poses


def draw_clip(action: str, rng: np.random.Generator) -> list[np.ndarray]:
    return Camera.random(rng).film(perform(action, rng))


def write_clip(path: Path, action: str, rng: np.random.Generator) -> None:
    write_video(path, draw_clip(action, rng))


def write_video(path: Path, pictures: Iterable[np.ndarray]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", rate=RATE, width=SIDE, height=SIDE, bit_rate=400_000)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
