"""The error that users can cause, and help with wording it."""

import difflib
import math
import numbers
from collections.abc import Iterable


class ZooError(Exception):
    """A problem with the input. The message names the file or option, the cause and the remedy."""


def unknown(kind: str, given: object, choices: Iterable[object]) -> ZooError:
    """The error for a name that is not one of `choices`."""
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(given).lower(), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return ZooError(f"Unknown {kind} {given!r}.{hint} Choose from: {', '.join(names)}.")


def require_between(settings: object, **limits: tuple[float, float]) -> None:
    """Check that each named field lies within its limits, and is whole if its default is."""
    for name, (least, most) in limits.items():
        value = getattr(settings, name)
        whole = type(getattr(type(settings), name)) is int
        kind = numbers.Integral if whole else numbers.Real
        if not (isinstance(value, kind) and least <= float(value) <= most):
            wanted = f"{least:g} or more" if math.isinf(most) else f"from {least:g} to {most:g}"
            raise ZooError(f"{name} is {value!r}, but it must be {'a whole number, ' * whole}{wanted}.")


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
