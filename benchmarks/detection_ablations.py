"""Train 2s-lstm with each loss and stream on and off, beside a classifier of single chunks.

python benchmarks/detection_ablations.py VIDEOS --annotations SPANS.csv [--units 256] [--seeds 3]
"""

import argparse
import logging
from typing import Any

import numpy as np
from scipy.special import softmax

import zoo
from zoo.features.chunks import chunk_features
from zoo.records.sources import as_records, records_or_conversion
from zoo.training.linear import LinearProblem
from zoo.training.matching import match_records
from zoo.training.probe import PENALTIES
from zoo.training.stretches import whole_videos
from zoo.training.timed_evaluation import chunk_scores

ROWS: dict[str, dict[str, Any]] = {
    "both losses": {},
    "no flow stability": {"stability": 0},
    "no temporal similarity": {"similarity": 0},
    "neither loss": {"stability": 0, "similarity": 0},
    "RGB only": {"streams": "rgb"},
    "flow only": {"streams": "flow"},
    "last step": {"last_step": True},
    "one cross-entropy, no mixup": {"apart": False, "mixup": False},
}


def single_chunks(records: zoo.Records) -> dict[float, dict[str, float]]:
    """For each penalty, the validation and test mAP of a linear classifier on the same features."""
    model = zoo.build("2s-lstm", records.classes)
    match_records(model, records)
    features = chunk_features(model, records.index)
    videos = {split: whole_videos(records.clips(split)) for split in records.splits}
    inputs = {
        split: [np.hstack(list(features.read(v.clip, v.first, v.stop).values())) for v in videos[split]]
        for split in videos
    }
    truth = {split: [video.targets(model.card) for video in videos[split]] for split in videos}
    labels = np.concatenate(truth["train"]).argmax(1)
    problem = LinearProblem(np.concatenate(inputs["train"]), labels.tolist(), len(records.classes))
    results = {}
    for penalty in PENALTIES:
        kernel, bias = problem.solve(penalty, 200)
        scores = {split: [softmax(x @ kernel + bias, 1) for x in inputs[split]] for split in videos}
        results[penalty] = {
            split: chunk_scores(model.card, truth[split], scores[split])["map"]
            for split in ("validation", "test")
        }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos")
    parser.add_argument("--annotations")
    parser.add_argument("--units", type=int, default=512)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", nargs="*", default=["single chunks", *ROWS])
    flags = parser.parse_args()
    logging.getLogger("zoo").setLevel(logging.WARNING)
    source = records_or_conversion(flags.videos, annotations=flags.annotations)
    records = as_records(source)
    for row in flags.rows:
        if row not in ROWS:
            for penalty, scores in single_chunks(records).items():
                print(f"{row}, penalty {penalty:g}: {scores}", flush=True)
            continue
        runs = []
        for seed in range(flags.seeds):
            trained = zoo.train(records, name="ablation", seed=seed, units=flags.units, **ROWS[row])
            zoo.registry.remove(str(trained.version))
            runs.append(trained.metrics)
        means = ", ".join(f"{key} {np.mean([run[key] for run in runs]):.3f}" for key in ("map", "mcap"))
        print(f"{row}: {means}; each mAP: {[round(run['map'], 3) for run in runs]}", flush=True)


if __name__ == "__main__":
    main()
