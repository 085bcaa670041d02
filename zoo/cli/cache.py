from typing import Any

from zoo import storage
from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.errors import unknown

KINDS = {
    "features": "frozen networks' features",
    "records": "records that train and evaluate made from videos",
    "downloads": "files of versions on gs:// or s3://",
    "tfds": "where the examples of TFDS datasets lie",
    "runs": "checkpoints of unfinished runs",
}


def cache(flags: dict[str, Any], action: str = "show", kind: str | None = None) -> None:
    """Show or clear $ZOO_HOME/cache. All of it can be made again, and the registry is not touched."""
    if action not in ("show", "clear"):
        raise unknown("action", action, ("show", "clear"))
    if kind not in (None, *KINDS):
        raise unknown("kind of cache", kind, KINDS)
    folders = {name: storage.cache(name) for name in KINDS if kind in (None, name)}
    sizes = {name: storage.size_of(folder) for name, folder in folders.items()}
    if action == "clear":
        for folder in folders.values():
            storage.discard(folder)
    if flags.get("json"):
        output.print_json(sizes)
    elif action == "clear":
        print(f"Freed {storage.readable_size(sum(sizes.values()))}.")
    else:
        output.print_table(
            [(folders[name], storage.readable_size(sizes[name]), KINDS[name]) for name in sizes]
        )


command = Command("zoo cache show|clear [features|records|downloads|tfds|runs]", cache, shared.JSON)
