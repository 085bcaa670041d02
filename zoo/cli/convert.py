from typing import Any

import zoo
from zoo.cli import output, shared
from zoo.cli.command import Command, Flags
from zoo.quiet import import_tensorflow

_CAMERAS: Flags = {
    "duration": (float, "the seconds to record from cameras"),
    "clip_seconds": (float, "the length of each recorded clip (3)"),
}
_BEAM: Flags = {
    "beam": (str, 'run on Apache Beam with these pipeline options, such as "--runner=DirectRunner"'),
}


def convert(flags: dict[str, Any], source: str, out: str, *more: str) -> None:
    """Write videos as records. Running it again resumes, or reuses what is unchanged.

    From cameras, it first records synchronised, unlabelled clips into OUT-footage. Ctrl-C ends the
    recording early, and running it again adds to the footage.
    """
    *sources, target = [source, out, *more]
    import_tensorflow()
    as_json = flags.pop("json", False)
    records = zoo.convert(sources if more else source, target, **flags)
    if as_json:
        output.print_json(
            {"records": str(records.path), "classes": records.classes, "splits": records.splits}
        )
    else:
        counts = ", ".join(f"{count} {split}" for split, count in records.splits.items())
        labels = f"{len(records.classes)} classes" if records.labelled else "no labels"
        print(f"{records.path}: {labels}; {counts}")


command = Command(
    "zoo convert SOURCE OUT [--annotations PATH]\n       zoo convert CAMERA... OUT --duration SECONDS",
    convert,
    shared.SOURCE,
    _BEAM,
    _CAMERAS,
    shared.JSON,
)
