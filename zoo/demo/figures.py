"""Clips of stick figures whose classes differ only in how they move.

Every figure swings each of its limbs from the same range of poses, so no single frame gives its
class away. Place, size, colours, speed and phase are random.
"""

import math
from pathlib import Path

import av
import cv2
import numpy as np

ACTIONS = ("jump", "kick", "slide", "wave")
SIDE, RATE, FRAMES = 96, 15, 24


def write_clip(path: Path, action: str, rng: np.random.Generator) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", rate=RATE, width=SIDE, height=SIDE, bit_rate=400_000)
        for picture in draw_clip(action, rng):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def draw_clip(action: str, rng: np.random.Generator) -> list[np.ndarray]:
    paper, ink = rng.integers(170, 256, 3).tolist(), rng.integers(0, 90, 3).tolist()
    centre, unit = SIDE * rng.uniform(0.44, 0.56, 2), SIDE * rng.uniform(0.15, 0.19)
    phases = dict(zip(ACTIONS, rng.uniform(0, math.tau, len(ACTIONS)), strict=True))
    speed = math.tau * rng.uniform(0.9, 1.5) / RATE
    frames = []
    for _ in range(FRAMES):
        phases[action] += speed
        swing = {name: math.sin(phase) for name, phase in phases.items()}
        hip = centre + unit * np.array([0.5 * swing["slide"], 0.3 + 0.4 * swing["jump"]])
        picture = np.full((SIDE, SIDE, 3), paper, np.uint8)
        _draw_figure(picture, hip, unit, arms=1.6 + swing["wave"], legs=0.6 + 0.5 * swing["kick"], ink=ink)
        frames.append(picture)
    return frames


def _draw_figure(
    picture: np.ndarray, hip: np.ndarray, unit: float, arms: float, legs: float, ink: list[int]
) -> None:
    """`arms` and `legs` are angles from straight down."""

    def pixel(point: np.ndarray) -> tuple[int, int]:
        return round(point[0]), round(point[1])

    up = np.array([0, -unit])
    neck = hip + 1.1 * up
    bones = [(hip, neck)]
    for joint, angle, length in [(hip + 0.9 * up, arms, unit), (hip, legs, 1.2 * unit)]:
        bones += [
            (joint, joint + length * np.array([side * math.sin(angle), math.cos(angle)])) for side in (-1, 1)
        ]
    for start, end in bones:
        cv2.line(picture, pixel(start), pixel(end), ink, 3, cv2.LINE_AA)
    cv2.circle(picture, pixel(neck + 0.3 * up), round(0.3 * unit), ink, -1, cv2.LINE_AA)
