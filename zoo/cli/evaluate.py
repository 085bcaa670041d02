from pathlib import Path
from typing import Any

import zoo
from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.quiet import import_tensorflow


def evaluate(flags: dict[str, Any], model: str, data: str) -> None:
    """Score a model on records or labelled videos, and write a report."""
    import_tensorflow()
    from zoo.training.reporting import default_path

    as_json = flags.pop("json", False)
    predictor = zoo.load(model, flags.pop("precision", "auto"))
    name = str(predictor.version or model)
    flags.setdefault("report", default_path(Path(name).name))
    output.print_scores(name, zoo.evaluate(predictor, data, **flags), as_json)


command = Command(
    "zoo evaluate MODEL DATA [--annotations PATH] [--split S] [--report PATH]",
    evaluate,
    {
        "split": (str, "train, validation, test or all (test, else validation)"),
        "report": (str, "the HTML file to write (a new one in $ZOO_HOME/reports)"),
    },
    *(shared.SOURCE, shared.PRECISION, shared.JSON),
)
