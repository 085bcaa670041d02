"""One contestant of file_to_label.py. It reads a path on each line, and answers with the seconds taken.

All weights are random, which costs the same time as trained ones.
"""

import sys
import tempfile
import time
from collections.abc import Callable

SEGMENTS, SIZE, CLASSES = 8, 224, 400


def ours(name: str, **options: object) -> Callable[[str], object]:
    import os

    import zoo

    with tempfile.TemporaryDirectory() as home:
        os.environ["ZOO_HOME"] = home
        zoo.save(zoo.build(name, CLASSES, weights=None, **options), "bench")
        return zoo.load("bench").predict


def decord_torchvision() -> Callable[[str], object]:
    import torch  # isort: skip  (decord must come second, or it breaks torch's libraries)
    import decord
    from torchvision import models
    from torchvision.transforms import v2

    network = models.resnet50(num_classes=CLASSES).eval()
    prepare = v2.Compose(
        [
            v2.Resize(SIZE),
            v2.CenterCrop(SIZE),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ]
    )

    @torch.inference_mode()
    def label(path: str) -> object:
        reader = decord.VideoReader(path)
        middles = [int((segment + 0.5) * len(reader) / SEGMENTS) for segment in range(SEGMENTS)]
        frames = torch.from_numpy(reader.get_batch(middles).asnumpy()).permute(0, 3, 1, 2).contiguous()
        return network(prepare(frames)).mean(0).softmax(0).topk(5)

    return label


def main() -> None:
    name, _, frames = sys.argv[1].partition("@")
    options = {"frames": int(frames)} if frames else {}
    label = decord_torchvision() if name == "decord+torchvision" else ours(name, **options)
    for line in sys.stdin:
        start = time.perf_counter()
        label(line.rstrip("\n"))
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
