"""The error that users can cause, and help with wording it."""

import contextlib
import difflib
import math
import numbers
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

# People do not escape passwords and do mistype schemes, so no URL parser can say where a password ends.
_SECRETS = (
    re.compile(r"://(.+)@", re.DOTALL),
    re.compile(r"^(?![a-z]:[/\\])(?![^:]*://)(?:\w+:?[/\\]+)?([^:]*:.*)@", re.DOTALL | re.IGNORECASE),
    re.compile(
        r"(?:pass|pw|psw|token|secret|key|auth|sig|credential|[?&;]p(?==))[a-z_-]*=(.+?)(?=&[\w-]+=|\Z)",
        re.DOTALL | re.IGNORECASE,
    ),
)
# An RTMP stream key follows the application's name, and some RTSP cameras have a long token for a path.
_SECRET_PATHS = (
    re.compile(
        r"^\s*rtmp[a-z]*(?::[/\\]*|//)[^/\\]+[/\\]+(?:[^/\\?]+[/\\]+(?=.))?(.+)", re.DOTALL | re.IGNORECASE
    ),
    re.compile(r"^\s*rtsps?://[^/]*/(?:[^/]*/)*?([a-z\d]{16,}.*)", re.DOTALL | re.IGNORECASE),
)


class ZooError(Exception):
    """A problem with the input. The message names the file or option, the cause and the remedy."""


@contextlib.contextmanager
def located(where: object) -> Iterator[None]:
    """Begin the message of an error in the block with a place, such as a table's row."""
    try:
        yield
    except ZooError as error:
        raise ZooError(f"{where}: {error}") from None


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


def require_flags(**flags: object) -> None:
    """Any text would count as true, even "no"."""
    for name, value in flags.items():
        if value not in (True, False):
            raise ZooError(f"{name} is {value!r}, but it must be true or false.")


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def redact(source: object, *, keep_path: bool = False) -> str:
    """A path or URL with `***` for its login, secret parameters and stream key. In doubt, it hides more."""
    text = str(source)
    secrets = _SECRETS if keep_path else _SECRETS + _SECRET_PATHS
    hidden = {at for secret in secrets for found in secret.finditer(text) for at in range(*found.span(1))}
    runs = groupby(range(len(text)), hidden.__contains__)
    return "".join("***" if secret else "".join(text[at] for at in run) for secret, run in runs)
