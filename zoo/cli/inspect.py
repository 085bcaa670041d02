from typing import Any

import zoo
from zoo import storage
from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.converters.listing import CROSS_VIEW
from zoo.errors import some
from zoo.quiet import import_tensorflow
from zoo.records.summary import summarise


def inspect(flags: dict[str, Any], path: str) -> None:
    """Show the counts, class balance and leaks between splits of records, and draw a contact sheet."""
    records = zoo.Records(path)
    summary = summarise(records)
    import_tensorflow()
    from zoo.report.contact_sheet import write_contact_sheet

    default = storage.home() / "sheets" / f"{records.path.name}.jpg"
    sheet = storage.local_path(flags.get("sheet", default))
    summary["sheet"] = None if records.features else str(write_contact_sheet(records, sheet))
    if flags.get("json"):
        output.print_json(summary)
        return
    print(
        f"{summary['videos']} videos, {summary['frames']} {'chunks' if records.features else 'frames'}, "
        f"{summary['seconds'] / 60:.1f} minutes, "
        f"{storage.readable_size(summary['bytes'])}\n"
    )
    if summary["views"]:
        output.print_table([("view", *records.splits), *_rows(summary["views"])])
        print(f"\n{summary['recordings']} recordings, of which {summary['lone_views']} have only one view.\n")
    if records.labelled:
        output.print_table(
            [
                ("spans" if records.timed else "class", *records.splits),
                *_rows(summary["classes"]),
                ("videos" if records.timed else "all", *records.splits.values()),
            ]
        )
        print(f"\nThe largest class is {summary['imbalance']:.1f} times the size of the smallest.")
    else:
        print("The videos have no labels.")
    for kind in ("absent", "unreadable"):
        if summary[kind]:
            print(f"{len(summary[kind])} videos were {kind}: {some(summary[kind])}")
    for leak in summary["leaks"]:
        print(f"Leak: {leak['cause']} in {' and '.join(leak['splits'])}: {some(leak['videos'], 3)}")
    if records.protocol == CROSS_VIEW:
        print("The protocol is cross-view: the test split shows the same recordings from other cameras.")
    elif not summary["leaks"]:
        print(
            f"No group and no {'copy of a' if summary['signed'] else 'identical'} video lies in two splits."
        )
    if not summary["signed"] and not records.features:
        print("These records have no signatures. Convert the videos again to look for re-encoded copies.")
    if summary["sheet"]:
        print(f"Contact sheet: {summary['sheet']}")


def _rows(counts: dict[str, dict[str, int]]) -> list[tuple]:
    return [(name, *splits.values()) for name, splits in counts.items()]


command = Command(
    "zoo inspect RECORDS [--sheet OUT.jpg]",
    inspect,
    {"sheet": (str, "where to write the contact sheet, as .jpg or .png (in $ZOO_HOME/sheets)")},
    shared.JSON,
)
