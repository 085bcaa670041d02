"""Reading clips with decord and torchvision."""

from pathlib import Path

import torch
from torchvision.transforms import v2

from benchmarks.peers.common import SEGMENTS, SIZE

import decord  # isort: skip  (before torch, it breaks torch's libraries)

CENTRE = v2.Compose([v2.Resize(SIZE), v2.CenterCrop(SIZE)])
BATCH = 8


def read(path: str, *, at_random: bool = False, threads: int = 0) -> torch.Tensor:
    """A frame from each segment, as uint8 (frames, 3, height, width) with channels last in memory."""
    reader = decord.VideoReader(path, num_threads=threads)
    places = torch.arange(SEGMENTS) + (torch.rand(SEGMENTS) if at_random else 0.5)
    indices = (places * len(reader) / SEGMENTS).long().clamp(max=len(reader) - 1)
    return torch.from_numpy(reader.get_batch(indices.tolist()).asnumpy()).permute(0, 3, 1, 2)


def augmentation(colour: float) -> v2.Compose:
    jitter = [v2.ColorJitter(colour, colour, colour)] if colour else []
    return v2.Compose([v2.RandomResizedCrop(SIZE, scale=(0.25, 1)), v2.RandomHorizontalFlip(), *jitter])


class Clips(torch.utils.data.Dataset):
    """Centre views, or else random ones with `augment`."""

    def __init__(self, videos: list[tuple[str, int]], augment: v2.Compose | None = None) -> None:
        self._videos, self._augment = videos, augment

    def __len__(self) -> int:
        return len(self._videos)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self._videos[index]
        frames = read(path, at_random=bool(self._augment), threads=1)
        return (self._augment or CENTRE)(frames), label

    def loader(self, workers: int) -> torch.utils.data.DataLoader:
        return torch.utils.data.DataLoader(
            self, BATCH, shuffle=bool(self._augment), num_workers=workers, persistent_workers=True
        )


class Input:
    def __init__(self, listing: str, workers: int) -> None:
        self._videos = [(path, 0) for path in Path(listing).read_text(encoding="utf-8").splitlines()]
        self._workers = workers
        self._loaders: dict[float, torch.utils.data.DataLoader] = {}

    def epoch(self, colour: float) -> None:
        if colour not in self._loaders:
            self._loaders = {colour: Clips(self._videos, augmentation(colour)).loader(self._workers)}
        for _ in self._loaders[colour]:
            pass
