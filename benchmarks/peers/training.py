"""Training steps in PyTorch."""

import torch
from torch import nn
from torchvision import models

from benchmarks.peers.common import CLASSES, SEGMENTS, SIZE, Learner

_RATE = 1e-5
_NETWORKS = {"tsn": (models.resnet50, SEGMENTS, SIZE), "r2plus1d": (models.video.r2plus1d_18, 16, 112)}


class Step:
    def __init__(self, name: str, frozen: bool, batch: int, tuned: bool = False) -> None:
        make, frames, size = _NETWORKS[name]
        network = make(num_classes=CLASSES).train(not frozen)  # only batch norm minds the mode
        groups = [{"params": network.parameters(), "lr": _RATE}]
        self._learner = Learner(network, groups, tuned, of_frames=name == "tsn")
        self._batch = (
            torch.randint(256, (batch, frames, 3, size, size), dtype=torch.uint8),
            torch.arange(batch),
        )

    def step(self) -> None:
        self._learner.learn(*self._batch)


class Lstm:
    def __init__(
        self, features: dict[str, int], units: int, classes: int, batch: int, window: int, chunks: int
    ) -> None:
        sizes = list(features.values())
        self._lstms = nn.ModuleList(nn.LSTM(size, units, batch_first=True) for size in sizes)
        self._classifier = nn.Linear(units * len(sizes), classes)
        self._optimizer = torch.optim.AdamW(
            [*self._lstms.parameters(), *self._classifier.parameters()], _RATE
        )
        self._windows = [torch.rand(batch, window, size) for size in sizes]
        self._sequence = [torch.rand(1, chunks, size) for size in sizes]
        self._labels = torch.randint(classes, (batch * window,))

    def step(self) -> None:
        self._optimizer.zero_grad()
        logits = self._logits(self._windows, training=True)
        nn.functional.cross_entropy(logits.flatten(0, 1), self._labels).backward()
        self._optimizer.step()

    @torch.inference_mode()
    def sequence(self) -> None:
        self._logits(self._sequence, training=False)

    def _logits(self, streams: list[torch.Tensor], training: bool) -> torch.Tensor:
        def thin(values: torch.Tensor) -> torch.Tensor:
            return nn.functional.dropout(values, 0.5, training)

        states = [lstm(thin(values))[0] for lstm, values in zip(self._lstms, streams, strict=True)]
        return self._classifier(thin(torch.cat(states, -1)))
