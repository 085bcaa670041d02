"""TSN-R50 with decord and torchvision. As a script, it is the peer of `zoo predict`.

python -m benchmarks.peers.labelling WEIGHTS          writes random weights
python -m benchmarks.peers.labelling WEIGHTS VIDEO    labels a video with them
"""

import importlib
import sys
from collections.abc import Callable

import torch
from torchvision import models

from benchmarks.peers.clips import CENTRE, read
from benchmarks.peers.common import CLASSES, SEGMENTS, SIZE, has_bfloat16, normalise


class Tsn:
    """`tuned` is `frozen`, `fused` or `compiled`: channels-last, and in bfloat16 where that is native."""

    def __init__(self, tuned: str | None = None, weights: str | None = None) -> None:
        with torch.device("meta" if weights else "cpu"):  # weights that will be replaced need no drawing
            network = models.resnet50(num_classes=CLASSES).eval()
        if weights:
            network.load_state_dict(torch.load(weights, mmap=True), assign=True)
        self._layout = torch.channels_last if tuned else torch.contiguous_format
        self._type = torch.bfloat16 if tuned and has_bfloat16() else torch.float32
        self._network = self._freeze(network, tuned) if tuned else network

    @torch.no_grad()
    def label(self, path: str) -> list[int]:
        frames = normalise(CENTRE(read(path)).contiguous(memory_format=self._layout)).to(self._type)
        return self._network(frames).float().mean(0).softmax(0).topk(5).indices.tolist()

    @torch.no_grad()
    def _freeze(self, network: torch.nn.Module, how: str) -> Callable[[torch.Tensor], torch.Tensor]:
        """All fold batch norm into constant kernels. The last two also fuse what follows a convolution."""
        network = network.to(self._type, memory_format=self._layout)
        if how == "compiled":
            importlib.import_module("torch._inductor.config").freezing = True
            return torch.compile(network)
        torch.jit.enable_onednn_fusion(how == "fused")
        example = torch.rand(SEGMENTS, 3, SIZE, SIZE).to(self._type, memory_format=self._layout)
        return torch.jit.freeze(torch.jit.trace(network, example))


if __name__ == "__main__":
    if len(sys.argv) > 2:
        print(Tsn(weights=sys.argv[1]).label(sys.argv[2]))
    else:
        torch.save(models.resnet50(num_classes=CLASSES).state_dict(), sys.argv[1])
