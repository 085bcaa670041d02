"""Train marnet with each of its parts on and off.

python benchmarks/marnet_ablations.py RECORDS [--backbone resnet18] [--seeds 3]
"""

import argparse
import logging
from typing import Any

import numpy as np

import zoo

ROWS: dict[str, dict[str, Any]] = {
    "both losses": {},
    "view loss only": {"class_loss": 0},
    "class loss only": {"view_loss": 0},
    "plain supervised": {"view_loss": 0, "class_loss": 0},
    "no labels in the first stage": {"pair_by_label": False},
    "no trend": {"trend": False},
    "average pooling": {"pooling": "average"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records")
    parser.add_argument("--backbone", default="resnet18")
    parser.add_argument("--seeds", type=int, default=3)
    flags = parser.parse_args()
    logging.getLogger("zoo").setLevel(logging.WARNING)
    for row, options in ROWS.items():
        runs = []
        for seed in range(flags.seeds):
            trained = zoo.train(
                flags.records, "marnet", "ablation", seed=seed, backbone=flags.backbone, **options
            )
            zoo.registry.remove(str(trained.version))
            runs.append(trained.metrics)
        means = ", ".join(
            f"{key} {np.mean([run[key] for run in runs]):.3f}" for key in ("top1", "top1_views")
        )
        print(f"{row}: {means}; each top-1: {[round(run['top1'], 3) for run in runs]}", flush=True)


if __name__ == "__main__":
    main()
