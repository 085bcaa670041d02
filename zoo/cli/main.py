"""The `zoo` command."""

import importlib
import os
import sys

from zoo.errors import ZooError, redact, unknown
from zoo.install import explaining_absent_packages

COMMANDS = {
    "demo": "run the whole path on a small generated dataset",
    "models": "list the architectures",
    "convert": "write labelled videos as records",
    "inspect": "show counts, class balance, leaks and a contact sheet of records",
    "train": "train on records or videos, and register the model",
    "evaluate": "score a model on records or videos",
    "predict": "label videos",
    "stream": "announce timed events in long videos and cameras",
    "export": "write a copy to deploy, as a SavedModel or for LiteRT",
    "serve": "start TF Serving on the registry",
    "registry": "list, show, promote or remove versions",
    "cache": "show or clear what is cached on disk",
}


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        if not arguments or arguments[0] in ("-h", "--help", "help"):
            listing = "\n".join(f"  {name:<10}{job}" for name, job in COMMANDS.items())
            print(f"Usage: zoo COMMAND ...\n\n{listing}\n\nSee `zoo COMMAND --help` for each.")
        elif arguments[0] == "--version":
            from importlib import metadata

            print(metadata.version("action-zoo"))
        elif arguments[0] in COMMANDS:
            with explaining_absent_packages():
                importlib.import_module(f"zoo.cli.{arguments[0]}").command.invoke(arguments[1:])
        else:
            raise unknown("command", arguments[0], COMMANDS)
        sys.stdout.flush()
    except ZooError as error:
        print(f"Error: {_without_passwords(str(error), arguments)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to go on from here.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _without_passwords(message: str, arguments: list[str]) -> str:
    """A camera's URL may land in any place of a mistyped command, and errors quote what they were given."""
    values = [each.partition("=")[2] if each.startswith("-") else each for each in arguments]
    for value in sorted(values, key=len, reverse=True):
        if "://" in value:
            for quoted in (value, repr(value)[1:-1]):
                message = message.replace(quoted, redact(value))
    return message


def main() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # our error says what its log would
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run(sys.argv[1:]))
