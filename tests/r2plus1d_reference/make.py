"""Write the reference files. Needs PyTorch and torchvision: python -m tests.r2plus1d_reference.make"""

import json

import numpy as np
import torch
from torchvision.models.video import R2Plus1D_18_Weights, r2plus1d_18

from tests.r2plus1d_reference import CLIP_SHAPES, FOLDER, seeded_clip, seeded_weights


def write_outputs():
    model = r2plus1d_18().eval()
    shapes = {name: list(value.shape) for name, value in model.state_dict().items()}
    model.load_state_dict({name: torch.from_numpy(value) for name, value in seeded_weights(shapes).items()})
    scaling = R2Plus1D_18_Weights.DEFAULT.transforms()
    outputs = {}
    for number, shape in enumerate(CLIP_SHAPES):
        pixels = (seeded_clip(shape) / 255 - scaling.mean) / scaling.std
        clip = torch.from_numpy(pixels).float().permute(0, 4, 1, 2, 3)
        with torch.no_grad():
            middle = model.layer3(model.layer2(model.layer1(model.stem(clip))))
            outputs[f"logits_{number}"] = model(clip).numpy()
            outputs[f"middle_{number}"] = middle.mean((2, 3, 4)).numpy()
            outputs[f"last_{number}"] = model.layer4(middle).mean((2, 3, 4)).numpy()
    np.savez_compressed(FOLDER / "outputs.npz", shapes=json.dumps(shapes).encode(), **outputs)


def write_formats():
    whole = torch.arange(12.0).reshape(3, 4)
    state = torch.nn.BatchNorm1d(2).state_dict()
    state.update(whole=whole, view=whole.T[1:], half=whole.half())
    torch.save(state, FOLDER / "zip.pth")
    torch.save(state, FOLDER / "legacy.pth", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    write_outputs()
    write_formats()
