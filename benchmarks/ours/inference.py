"""A loaded model of the zoo's."""

import zoo
from zoo import hardware


class Model:
    def __init__(self, name: str) -> None:
        self._predictor = zoo.load(name)

    def label(self, path: str) -> None:
        self._predictor.predict(path)

    def stream(self, path: str) -> None:
        list(self._predictor.stream(path))

    def about(self, path: str) -> dict[str, str]:
        """Read the clip that `forward` runs on, and say how it will run."""
        self._clip = {name: values[None] for name, values in self._predictor.read(path).items()}
        self.forward()
        spec = self._predictor.card.spec
        precision = getattr(self._predictor.engine, "precision", hardware.choose_precision("auto"))
        return {"shape": f"{spec.frames}×{spec.size[0]}×{spec.size[1]}", "precision": precision}

    def forward(self) -> None:
        self._predictor.engine(self._clip)
