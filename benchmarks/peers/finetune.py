"""Fine-tune an ImageNet TSN-R50 on split 1 of UCF101, or on the part of it that is in a folder.

Batches of 8 clips with random crops and flips; AdamW at 1e-4, and 1e-3 for the classifier, with a cosine
decay; dropout 0.5. After each epoch it prints a JSON line with the top-1 of the test clips' centre views.
"""

import argparse
import json
import time
from itertools import islice
from pathlib import Path

import torch
from safetensors.torch import load_file
from torchvision import models

from benchmarks.peers.clips import Clips, augmentation
from benchmarks.peers.common import Learner


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, help="a folder of videos for each class")
    add("annotations", type=Path, help="the folder of the official lists")
    add("--weights", required=True, help="model.safetensors of timm/resnet50.a1_in1k")
    add("--goal", type=float, default=0.63, help="stop at this top-1 (0.63)")
    add("--epochs", type=int, default=10, help="stop after this many anyway (10)")
    add("--steps", type=int, help="cut training and scoring to this many batches, to check that they run")
    add("--threads", type=int, default=torch.get_num_threads(), help="threads, and reading processes (all)")
    add("--tuned", action="store_true", help="channels-last, and bfloat16 where the CPU has it")
    return parser.parse_args()


def listed(data: Path, listing: Path) -> list[Path]:
    paths = (data / line.split()[0] for line in listing.read_text(encoding="utf-8").splitlines() if line)
    return [path for path in paths if path.exists()]


def pretrained(weights: str, classes: int, tuned: bool) -> Learner:
    network = models.resnet50()
    network.load_state_dict(load_file(weights))
    body = [value for name, value in network.named_parameters() if not name.startswith("fc.")]
    network.fc = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(network.fc.in_features, classes))
    return Learner(
        network, [{"params": body, "lr": 1e-4}, {"params": network.fc.parameters(), "lr": 1e-3}], tuned
    )


def main() -> None:
    options, start = parse(), time.perf_counter()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    splits = [listed(options.data, options.annotations / f"{split}list01.txt") for split in ("train", "test")]
    classes = sorted({path.parent.name for paths in splits for path in paths})
    train, test = (
        Clips([(str(path), classes.index(path.parent.name)) for path in paths], augment).loader(
            options.threads
        )
        for paths, augment in zip(splits, (augmentation(0), None), strict=True)
    )
    learner, steps = pretrained(options.weights, len(classes), options.tuned), 0
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(learner.optimizer, options.epochs)
    for epoch in range(1, options.epochs + 1):
        learner.network.train()
        losses = [learner.learn(*batch) for batch in islice(train, options.steps)]
        schedule.step()
        learner.network.eval()
        with torch.no_grad():
            right = [
                learner.logits(clips).argmax(1) == labels for clips, labels in islice(test, options.steps)
            ]
        steps, top1 = steps + len(losses), torch.cat(right).float().mean().item()
        scores = {"loss": sum(losses) / len(losses), "top1": top1, "seconds": time.perf_counter() - start}
        print(json.dumps({"epoch": epoch, "steps": steps, **scores}), flush=True)
        if top1 >= options.goal:
            break


if __name__ == "__main__":
    main()
