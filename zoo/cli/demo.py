from typing import Any

from zoo import storage
from zoo.cli import output, shared
from zoo.cli.command import Command
from zoo.quiet import import_tensorflow


def demo(flags: dict[str, Any]) -> None:
    """Draw clips of stick figures, train a tiny network on them, register it and label a new clip."""
    import_tensorflow()
    from zoo.demo.tour import run_demo

    folder = storage.home() / "demo"
    with storage.exclusive(folder):
        result = run_demo(folder, flags.get("name", "demo"))
    output.print_scores(result["model"], result, flags.get("json", False))
    if not flags.get("json"):
        unseen, best = result["unseen"], result["unseen"]["predictions"][0]
        print(f"An unseen clip of {unseen['truth']!r} is labelled {best['label']!r} ({best['score']:.1%}).")
        print(f'Try it yourself: zoo predict "{unseen["video"]}" --model {result["model"]}')


command = Command("zoo demo", demo, {"name": (str, "the name to register (demo)")}, shared.JSON)
