from typing import Any

import zoo
from zoo.cli import output, shared
from zoo.cli.command import Command


def convert(flags: dict[str, Any], source: str, out: str) -> None:
    """Write labelled videos as records. Running it again resumes, or reuses what is unchanged."""
    shared.start_tensorflow()
    as_json = flags.pop("json", False)
    records = zoo.convert(source, out, **flags)
    if as_json:
        output.print_json(
            {"records": str(records.path), "classes": records.classes, "splits": records.splits}
        )
    else:
        counts = ", ".join(f"{count} {split}" for split, count in records.splits.items())
        print(f"{records.path}: {len(records.classes)} classes; {counts}")


command = Command("zoo convert SOURCE OUT [--annotations PATH]", convert, shared.SOURCE, shared.JSON)
