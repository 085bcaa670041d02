"""What every command shares: its own absl flags, its help, and the check of its arguments."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from absl import flags

from zoo.errors import ZooError, unknown

_DEFINE: dict[type, Callable[..., Any]] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
    list: flags.DEFINE_multi_string,
}
# A flag's type and help. It has no default, so that the one in the Python interface is the only one.
Flags = dict[str, tuple[type, str]]


class Command:
    """`action` takes a dict of the flags that were given, then the positional arguments."""

    def __init__(self, usage: str, action: Callable[..., None], *groups: Flags) -> None:
        self.usage, self.action = usage, action
        self.flags = {name: flag for group in groups for name, flag in group.items()}

    def invoke(self, arguments: list[str]) -> None:
        if not {"-h", "--help"}.isdisjoint(arguments):
            print(self._help())
            return
        values = flags.FlagValues()
        for name, (kind, text) in self.flags.items():
            _DEFINE[kind](name, None, text, flag_values=values)
        try:
            _, *positional = values(["zoo", *_with_underscores(arguments)])
        except flags.UnrecognizedFlagError as error:
            raise unknown("flag", f"--{error.flagname}", [f"--{name}" for name in self.flags]) from error
        except flags.Error as error:
            raise ZooError(f"{error}\nUsage: {self.usage}") from error
        try:
            inspect.signature(self.action).bind({}, *positional)
        except TypeError as error:
            raise ZooError(f"{str(error).capitalize()}.\nUsage: {self.usage}") from error
        self.action({name: values[name].value for name in self.flags if values[name].present}, *positional)

    def _help(self) -> str:
        lines = [f"Usage: {self.usage}", "", inspect.getdoc(self.action) or "", ""]
        for name, (_, text) in {**self.flags, "flagfile": (str, "read more flags from a file")}.items():
            lines += textwrap.wrap(f"  --{name:<16} {text}", 100, subsequent_indent=" " * 21)
        return "\n".join(lines)


def _with_underscores(arguments: Iterable[str]) -> list[str]:
    """People type --top-k as often as --top_k."""
    return [re.sub(r"(?<=^--)[\w-]+", lambda name: name[0].replace("-", "_"), each) for each in arguments]
