"""The demo's steps."""

from pathlib import Path
from typing import Any

import numpy as np

from zoo import api
from zoo.demo import datasets, figures, network
from zoo.inference.loading import load
from zoo.progress import log
from zoo.training.train import train

CLIPS_PER_CLASS = 80


def run_demo(folder: Path, name: str, seed: int = 0) -> dict[str, Any]:
    """Generate clips in `folder`, convert, train, register, and label one more clip."""
    rng = np.random.default_rng(seed)
    log.info(f"Drawing {CLIPS_PER_CLASS} clips each of stick figures that {', '.join(figures.ACTIONS)}.")
    records = api.convert(datasets.write_clips(folder / "videos", CLIPS_PER_CLASS, rng), folder / "records")
    trained = train(records, network.NAME, name, seed=seed)
    truth, unseen = str(rng.choice(figures.ACTIONS)), folder / "unseen.mp4"
    figures.write_clip(unseen, truth, rng)
    predictions = [each._asdict() for each in load(str(trained.version)).predict(unseen)]
    unseen_clip = {"video": str(unseen), "truth": truth, "predictions": predictions}
    return {"model": str(trained.version), **trained.metrics, "unseen": unseen_clip}
