from typing import Any

import zoo
from zoo import storage
from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.quiet import import_tensorflow

# Here --format is that of the export.
_SOURCE = {"data_format" if name == "format" else name: flag for name, flag in shared.SOURCE.items()}


def export(flags: dict[str, Any], model: str, out: str) -> None:
    """Write a copy to deploy: a SavedModel folder, or one .tflite file that runs without TensorFlow."""
    import_tensorflow()
    as_json = flags.pop("json", False)
    done = zoo.export(model, out, **flags)
    if as_json:
        output.print_json({**vars(done), "path": str(done.path)})
        return
    print(f"{done.path}: {done.format}, {storage.readable_size(done.size)}")
    if report := done.int8:
        print(f"On {report['int8']['videos']} {report['split']} videos:")
        sizes = {"float32": report["float32_size"], "int8": done.size}
        output.print_table(
            [
                (f"  {kind}", output.headline(report[kind]), storage.readable_size(sizes[kind]))
                for kind in sizes
            ]
        )


command = Command(
    "zoo export MODEL OUT [--format savedmodel|litert] [--int8 DATA]",
    export,
    {
        "format": (str, "savedmodel or litert (litert if OUT ends in .tflite)"),
        "int8": (str, "quantise, with the training and validation clips of these records or videos"),
    },
    *(_SOURCE, shared.JSON),
)
