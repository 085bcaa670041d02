"""What the PyTorch contestants share."""

import torch

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SEGMENTS, SIZE, CLASSES = 8, 224, 400


def has_bfloat16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def normalise(frames: torch.Tensor) -> torch.Tensor:
    """From uint8, with channels on the second axis."""
    shape = (3, *[1] * (frames.ndim - 2))
    mean, deviation = (255 * torch.tensor(values).view(shape) for values in (MEAN, DEVIATION))
    return (frames - mean).div_(deviation)


class Learner:
    """A network of frames or of clips, with AdamW. Tuned, it is channels-last, and in native bfloat16."""

    def __init__(
        self, network: torch.nn.Module, groups: list[dict], tuned: bool, of_frames: bool = True
    ) -> None:
        last = torch.channels_last if of_frames else torch.channels_last_3d
        self._layout = last if tuned else torch.contiguous_format
        self._of_frames, self._lowered = of_frames, tuned and has_bfloat16()
        self.network = network.to(memory_format=self._layout)
        self.optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=tuned or None)

    def logits(self, clips: torch.Tensor) -> torch.Tensor:
        """From uint8 (clips, frames, 3, height, width)."""
        pixels = clips.flatten(0, 1) if self._of_frames else clips.transpose(1, 2)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._lowered):
            logits = self.network(normalise(pixels.contiguous(memory_format=self._layout))).float()
        return logits.unflatten(0, clips.shape[:2]).mean(1) if self._of_frames else logits

    def learn(self, clips: torch.Tensor, labels: torch.Tensor) -> float:
        self.optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(self.logits(clips), labels)
        loss.backward()
        self.optimizer.step()
        return loss.item()
