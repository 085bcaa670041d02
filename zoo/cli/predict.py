import sys
from typing import Any

from zoo.cli import loading, output, shared
from zoo.cli.command import Command
from zoo.errors import ZooError
from zoo.inference.predictor import Explanation, Prediction


def predict(flags: dict[str, Any], video: str, *more: str) -> None:
    """Label video files, or folders of frames. One that cannot be read does not stop the others."""
    if "model" not in flags:
        raise ZooError("Name the model with --model. `zoo registry list` shows those that you have.")
    if flags.get("views") and flags.get("attention"):
        raise ZooError("Each view has its own attention. Give either --views or --attention.")
    predictor = loading.open_model(flags["model"], flags.get("precision", "auto"))
    videos, failures = [video, *more], 0
    options = {name: flags[name] for name in ("top_k", "boxes") if name in flags}
    if flags.get("views"):
        _print(videos, predictor.predict_views(videos, **options), flags)
        return
    results = predictor.predict_many(videos, attention=flags.get("attention", False), **options)
    for path, result in zip(videos, results, strict=True):
        if isinstance(result, ZooError):
            if not more:
                raise result
            print(f"Error: {result}", file=sys.stderr)
            failures += 1
        else:
            _print(path, result, flags)
    if failures:
        raise ZooError(f"{failures} of the {len(videos)} videos could not be read.")


def _print(video: str | list[str], result: list[Prediction] | Explanation, flags: dict[str, Any]) -> None:
    predictions, attention = result if isinstance(result, Explanation) else (result, [])
    if flags.get("json"):
        weights = {"attention": [each._asdict() for each in attention]} if attention else {}
        output.print_json({"video": video, "predictions": [p._asdict() for p in predictions], **weights})
        return
    name = video if isinstance(video, str) else " + ".join(video)
    lines = [f"{name}: {', '.join(f'{label} {score:.1%}' for label, score in predictions)}"]
    most = max((weight for _, weight in attention), default=1)
    lines += [
        f"  {time:7.2f} s  {weight:6.1%}  {'#' * round(20 * weight / most)}" for time, weight in attention
    ]
    print("\n".join(line.rstrip() for line in lines), flush=True)


command = Command(
    "zoo predict VIDEO... --model M",
    predict,
    {
        "model": (str, "a name, NAME:VERSION, a version's path, a .tflite file, or a pretrained model (i3d)"),
        "top_k": (int, "how many labels (5)"),
        "views": (bool, "the videos show one action from several cameras: give one result"),
        "attention": (bool, "show each frame's weight, for a model with attention"),
    },
    *(shared.BOXES, shared.PRECISION, shared.JSON),
)
