"""MMAction2's own TSN-R50, on one centre view of eight frames."""

import sys
from pathlib import Path
from types import SimpleNamespace

import torch  # noqa: F401  (it must come before decord, which MMAction2 imports)

# isort: split
import mmaction
from mmaction.apis import inference_recognizer, init_recognizer
from mmengine import Config
from mmengine.dataset import Compose

_CONFIG = ".mim/configs/recognition/tsn/tsn_imagenet-pretrained-r50_8xb32-1x1x8-100e_kinetics400-rgb.py"


class Tsn:
    def __init__(self) -> None:
        # The wheel of 1.2.0 imports a localiser that it does not contain, and that TSN does not use.
        sys.modules["mmaction.models.localizers.drn.drn"] = SimpleNamespace(DRN=None)
        config = Config.fromfile(Path(mmaction.__file__).parent / _CONFIG)
        config.model.backbone.pretrained = None
        self._model = init_recognizer(config, device="cpu")
        self._pipeline = Compose(config.val_pipeline)  # its test pipeline takes 250 views

    def label(self, path: str) -> list[int]:
        return inference_recognizer(self._model, path, self._pipeline).pred_score.topk(5).indices.tolist()
