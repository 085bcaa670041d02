"""The error that users can cause, and help with wording it."""

import difflib
from collections.abc import Iterable


class ZooError(Exception):
    """A problem with the input. The message names the file or option, the cause and the remedy."""


def unknown(kind: str, given: object, choices: Iterable[object]) -> ZooError:
    """The error for a name that is not one of `choices`."""
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(given).lower(), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return ZooError(f"Unknown {kind} {given!r}.{hint} Choose from: {', '.join(names)}.")


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
