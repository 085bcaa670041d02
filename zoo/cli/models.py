from typing import Any

from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.quiet import import_tensorflow


def models(flags: dict[str, Any]) -> None:
    """List the architectures, with their options and defaults."""
    import_tensorflow()
    shared.load_plugins(flags)
    from zoo.models import catalogue

    for name in catalogue.list_models():
        summary, options = catalogue.summary(name), catalogue.default_options(name)
        if flags.get("json"):
            output.print_json({"name": name, "summary": summary, "options": options})
        else:
            print(f"{name}: {summary}\n    {' '.join(f'{key}={value}' for key, value in options.items())}")


command = Command("zoo models", models, shared.PLUGIN, shared.JSON)
