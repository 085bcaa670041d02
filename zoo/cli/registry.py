import json
from typing import Any

from zoo import registry
from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.errors import ZooError, unknown

ACTIONS = ("list", "show", "promote", "remove")


def manage(flags: dict[str, Any], action: str = "list", model: str | None = None) -> None:
    """Manage the versions in $ZOO_HOME/registry.

    list [NAME]            every version
    show NAME[:VERSION]    a version's card and metrics
    promote NAME:VERSION   make it the one that NAME means
    remove NAME:VERSION    delete it; `remove NAME --all` deletes every version
    """
    if action not in ACTIONS:
        raise unknown("action", action, ACTIONS)
    if action == "list":
        _list([registry.find(model).name] if model else registry.names(), flags.get("json", False))
    elif model is None:
        raise ZooError(f"Name the model: zoo registry {action} NAME:VERSION.")
    elif action == "show":
        version = registry.find(model)
        details = {**_describe(version), "card": version.card.to_json(), "metrics": version.metrics}
        if flags.get("json"):
            output.print_json(details)
        else:
            for bulky in ("stages", "tuned_on"):
                details["metrics"].get("training", {}).pop(bulky, None)
            print(json.dumps(details, indent=2, ensure_ascii=False))
    elif action == "promote":
        print(f"Promoted {registry.promote(model)}.")
    else:
        if (
            not model.partition(":")[2]
            and len(registry.versions(model.rstrip(":"))) > 1
            and not flags.get("all")
        ):
            raise ZooError(f"{model} has several versions. Name one as NAME:VERSION, or add --all.")
        print(f"Removed {', '.join(map(str, registry.remove(model)))}.")


def _list(names: list[str], as_json: bool) -> None:
    rows = [_describe(version) for name in names for version in registry.versions(name)]
    if as_json:
        for row in rows:
            output.print_json(row)
    elif rows:
        output.print_table([("model", "architecture", "classes", "score", "saved", ""), *map(_cells, rows)])
    else:
        print("No model is registered. Train one with `zoo train`.")


def _describe(version: registry.Version) -> dict[str, Any]:
    card, metrics = version.card, version.metrics
    return {
        "name": version.name,
        "version": version.number,
        "promoted": version.number is not None and version.number == registry.promoted(version.name),
        "architecture": card.architecture,
        "classes": len(card.classes),
        **{key: metrics[key] for key in ("top1", "map", "mcap") if key in metrics},
        "saved": metrics["saved"],
        "path": str(version.path),
    }


def _cells(row: dict[str, Any]) -> tuple:
    score = output.headline(row)
    mark = "promoted" if row["promoted"] else ""
    return f"{row['name']}:{row['version']}", row["architecture"], row["classes"], score, row["saved"], mark


command = Command(
    "zoo registry list|show|promote|remove [MODEL]",
    manage,
    {"all": (bool, "let remove delete every version of a name")},
    shared.JSON,
)
