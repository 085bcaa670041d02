import sys
from typing import Any

import zoo
from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.errors import ZooError


def predict(flags: dict[str, Any], video: str, *more: str) -> None:
    """Label video files, or folders of frames. One that cannot be read does not stop the others."""
    if "model" not in flags:
        raise ZooError("Name the model with --model. `zoo registry list` shows those that you have.")
    shared.start_tensorflow()
    predictor = zoo.load(flags["model"], flags.get("precision", "auto"))
    videos, failures = (video, *more), 0
    for path, result in zip(videos, predictor.predict_many(videos, flags.get("top_k", 5)), strict=True):
        if isinstance(result, ZooError):
            if not more:
                raise result
            print(f"Error: {result}", file=sys.stderr)
            failures += 1
        elif flags.get("json"):
            output.print_json({"video": path, "predictions": [each._asdict() for each in result]})
        else:
            print(f"{path}: {', '.join(f'{label} {score:.1%}' for label, score in result)}", flush=True)
    if failures:
        raise ZooError(f"{failures} of the {len(videos)} videos could not be read.")


command = Command(
    "zoo predict VIDEO... --model M",
    predict,
    {
        "model": (str, "a name, NAME:VERSION, a version's path, or a pretrained model such as i3d"),
        "top_k": (int, "how many labels (5)"),
    },
    *(shared.PRECISION, shared.JSON),
)
