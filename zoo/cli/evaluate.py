from typing import Any

import zoo
from zoo.cli import output, shared
from zoo.cli.command import Command


def evaluate(flags: dict[str, Any], model: str, data: str) -> None:
    """Score a model on records or labelled videos."""
    shared.start_tensorflow()
    as_json = flags.pop("json", False)
    predictor = zoo.load(model, flags.pop("precision", "auto"))
    output.print_scores(str(predictor.version or model), zoo.evaluate(predictor, data, **flags), as_json)


command = Command(
    "zoo evaluate MODEL DATA [--annotations PATH] [--split S]",
    evaluate,
    {"split": (str, "train, validation, test or all (test, else validation)")},
    *(shared.SOURCE, shared.PRECISION, shared.JSON),
)
