"""What the zoo must make before it is timed."""

import numpy as np

import zoo
from benchmarks.ours.arithmetic import count_flops
from zoo import storage
from zoo.demo.figures import ACTIONS
from zoo.models import catalogue
from zoo.weights import fetch, pretrained

# As many as Kinetics-400 has. The drawn ones come first, so that drawn clips can calibrate int8.
CLASSES = [*ACTIONS, *(f"class {number}" for number in range(len(ACTIONS), 400))]
_TIMED_CLASSES = 20


class Workshop:
    def clip_models(self) -> list[str]:
        return [name for name in zoo.list_models() if not catalogue.is_timed(name)]

    def register(self, names: list[str]) -> None:
        for name in names:
            timed = catalogue.is_timed(name)
            model = zoo.build(name, CLASSES[:_TIMED_CLASSES] if timed else CLASSES, weights=None)
            for weight in model.weights:  # TensorFlow drops a bias of zeros, and then fuses nothing after it
                if len(weight.shape) == 1:
                    weight.assign_add(np.random.default_rng(0).uniform(0.01, 0.1, weight.shape))
            if not timed:
                (storage.home() / f"{name}.flops").write_text(str(count_flops(model)))
            zoo.save(model, f"bench-{name}")

    def fetch(self, weights: str) -> str:
        return str(fetch(getattr(pretrained, weights)))

    def quantise(self, version: str, out: str, videos: str) -> None:
        zoo.export(version, out, int8=videos)

    def convert(self, videos: str, out: str, annotations: str | None) -> list[str]:
        """Returns the training videos' paths within their folder."""
        return [clip.name for clip in zoo.convert(videos, out, annotations=annotations).clips("train")]
