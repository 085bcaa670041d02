"""Train a model with each of a paper's choices, and print the mean scores.

python -m benchmarks.ablations marnet|consensus|non-local|student RECORDS [--seeds 3]
"""

import argparse
import logging
from typing import Any, NamedTuple

import numpy as np

import zoo
from zoo.progress import log


class Study(NamedTuple):
    model: str
    shared: dict[str, Any]
    rows: dict[str, dict[str, Any]]


_SMALL_TSN = {"backbone": "resnet18", "frames": 4, "size": 112}
_PLACES = ("res2", "res3", "res4", "res5", 2, 4, 8)
STUDIES = {
    "marnet": Study(
        "marnet",
        {"backbone": "resnet18"},
        {
            "both losses": {},
            "view loss only": {"class_loss": 0},
            "class loss only": {"view_loss": 0},
            "plain supervised": {"view_loss": 0, "class_loss": 0},
            "no labels in the first stage": {"pair_by_label": False},
            "no trend": {"trend": False},
            "average pooling": {"pooling": "average"},
        },
    ),
    "consensus": Study("tsn", {}, {name: {"consensus": name} for name in ("average", "max", "weighted")}),
    "non-local": Study(
        "tsn", _SMALL_TSN, {"none": {}} | {str(each): {"non_local": each, "epochs": 3} for each in _PLACES}
    ),
    "student": Study(
        "mdn-small", {"epochs": 20}, {"alone": {}, "taught": {"teacher": "i3d:rgb_scratch", "views": 4}}
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("records")
    parser.add_argument("--seeds", type=int, default=3)
    flags = parser.parse_args()
    log.setLevel(logging.WARNING)
    study = STUDIES[flags.study]
    for row, options in study.rows.items():
        runs, last_stages = [], []
        for seed in range(flags.seeds):
            trained = zoo.train(flags.records, study.model, "ablation", seed=seed, **study.shared | options)
            last_stages.append(trained.version.metrics["training"]["stages"][-1])
            zoo.registry.remove(str(trained.version))
            runs.append(trained.metrics)
        keys = [key for key in ("top1", "top1_views") if key in runs[0]]
        means = ", ".join(f"{key} {np.mean([run[key] for run in runs]):.3f}" for key in keys)
        kept = [(stage["chosen"], stage["best"]) for stage in last_stages]
        print(
            f"{row}: {means}; each top-1: {[round(run['top1'], 3) for run in runs]}; kept: {kept}", flush=True
        )


if __name__ == "__main__":
    main()
