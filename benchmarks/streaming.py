"""How fast a model streams 720p H.264 at 30 frames a second: a minute, an hour, and several cameras.

    python -m benchmarks.streaming MODEL VIDEO...

The videos are scaled and encoded as a camera would, and looped to the length that each part needs.
"""

import argparse
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

import zoo
from benchmarks import rtsp_camera
from benchmarks.footage import RATE, loop, write_footage
from zoo import hardware
from zoo.inference.events import Step
from zoo.inference.scoring import score_camera, warm_up
from zoo.video.address import live_address
from zoo.video.live import Camera

SIZE, LONGEST_FOOTAGE = (720, 1280), 60


def looped(footage: Path, seconds: float) -> Path:
    """A transport stream, since an MP4's index would make its reader's memory depend on its length."""
    return loop(footage, footage.with_name(f"{seconds:g}.ts"), seconds)


def file_speed(predictor: zoo.Predictor, footage: Path, seconds: float) -> None:
    path, speeds, cpu = looped(footage, seconds), [], time.process_time()
    for _ in range(3):
        began = time.perf_counter()
        list(predictor.stream(path))
        speeds.append(seconds / (time.perf_counter() - began))
    print(
        f"file of {seconds:g} s: {np.median(speeds):.1f} times real time ({min(speeds):.1f} to "
        f"{max(speeds):.1f}), {(time.process_time() - cpu) / 3 / seconds * 1000:.0f} core-ms a second"
    )


def endurance(predictor: zoo.Predictor, footage: Path, seconds: float) -> None:
    process = psutil.Process()
    readings = np.array(
        [(time.perf_counter(), process.memory_info().rss) for _ in predictor.scores(looped(footage, seconds))]
    )
    tenths = np.array_split(readings, 10)
    for name, part in (("first", tenths[0]), ("last", tenths[-1])):
        each = (part[-1, 0] - part[0, 0]) / (len(part) - 1)
        print(f"{name} tenth of {seconds:g} s: {each * 1000:.1f} ms a step, {part[:, 1].max() / 1e6:.0f} MB")


def cameras(predictor: zoo.Predictor, footage: Path, number: int, seconds: float) -> None:
    port, spec = rtsp_camera.free_port(), predictor.card.spec
    address = live_address(f"rtsp://127.0.0.1:{port}/camera")

    def watch(_: int) -> tuple[int, int, float, list[float]]:
        camera = Camera(address, spec.short_side, spec.max_rate, timeout=5)
        outages, covered, lags = 0, 0.0, []
        for item in score_camera(predictor.card, predictor.engine, camera, threading.Event(), seconds):
            if isinstance(item, Step):
                covered += item.end - item.start
                lags.append(camera.lag(item.end))
            else:
                outages += item.type == "offline"
        return camera.backlog.dropped, outages, covered, lags

    with rtsp_camera.serving(footage, port, footage.parent), ThreadPoolExecutor(number) as pool:
        dropped, outages, covered, lags = zip(*pool.map(watch, range(number)), strict=True)
    every = np.concatenate(lags) if all(lags) else np.array([np.inf])
    print(
        f"{number} cameras for {seconds:g} s: {sum(dropped)} of about {number * seconds * RATE:.0f} frames "
        f"dropped, {sum(outages)} outages, at least {min(covered):.1f} s of each scored; "
        f"lag {np.median(every):.2f} s in the median, {every.max():.2f} s at worst"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--file", type=float, default=60, help="seconds of the short file; 0 skips it")
    parser.add_argument("--long", type=float, default=3600, help="seconds of the long file; 0 skips it")
    parser.add_argument("--live", type=float, default=60, help="seconds to watch cameras; 0 skips them")
    parser.add_argument("--cameras", type=int, nargs="+", default=[4, 8])
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    if options.live and not rtsp_camera.find_server():
        parser.error(rtsp_camera.MISSING)
    predictor = zoo.load(options.model, options.precision)
    precision = hardware.choose_precision(options.precision, exact=predictor.card.task == "timed")
    warm_up(predictor.card, predictor.engine)
    with tempfile.TemporaryDirectory() as folder:
        footage = Path(folder, "footage.mp4")
        write_footage(options.videos, footage, SIZE, LONGEST_FOOTAGE)
        length = zoo.video.probe(footage).duration
        print(
            f"{options.model} on {hardware.describe(precision)}; "
            f"{length:.0f} s of footage at {footage.stat().st_size * 8e-6 / length:.1f} Mbit/s"
        )
        if options.file:
            file_speed(predictor, footage, options.file)
        if options.long:
            endurance(predictor, footage, options.long)
        for number in options.cameras if options.live else ():
            cameras(predictor, footage, number, options.live)


if __name__ == "__main__":
    main()
