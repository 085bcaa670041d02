"""The CPU time of the motion crop for each 1080p frame, on a drawn figure that crosses a room."""

import time
from collections import Counter
from pathlib import Path

import av
import cv2
import numpy as np

from zoo.card import MOTION, SHORT_SIDE
from zoo.video.person import Framer

FRAMES, RATE = 240, 30


def main() -> None:
    cv2.setNumThreads(1)
    room = cv2.resize(np.random.default_rng(0).integers(110, 190, (9, 16, 3), np.uint8), (1920, 1080))
    cropping, shrinking = Framer(SHORT_SIDE, 1, MOTION), Framer(SHORT_SIDE, 1, None)
    spent: Counter[str] = Counter()
    for number in range(FRAMES):
        pixels = cv2.rectangle(room.copy(), (8 * number - 140, 550), (8 * number, 900), (30, 40, 90), -1)
        frame = av.VideoFrame.from_ndarray(pixels.astype(np.uint8), format="rgb24").reformat(format="yuv420p")
        if number == 0:
            for framer in (cropping, shrinking):
                framer.start(Path("room"), frame, 1)
        marks = [time.process_time_ns()]
        picture = cropping(number / RATE, number, frame)
        for work in (picture, shrinking(number / RATE, number, frame)):
            marks.append(time.process_time_ns())
            work()
        marks.append(time.process_time_ns())
        spent.update(dict(zip(("following", "cropping", "shrinking"), np.diff(marks), strict=True)))
    for step, nanoseconds in spent.items():
        print(f"{step}: {nanoseconds / FRAMES / 1e6:.1f} ms a frame")


if __name__ == "__main__":
    main()
