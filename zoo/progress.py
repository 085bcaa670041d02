"""News and progress bars. Both go to standard error, which leaves standard output to results."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


log = logging.getLogger("zoo")
log.addHandler(_AboveBars())
log.setLevel(logging.INFO)
log.propagate = False


def bar(items: Iterable[Any] | None, description: str, **options: Any) -> tqdm:
    """A progress bar that appears only for slow work, and redraws rarely in a log file."""
    return tqdm(
        items,
        desc=description,
        delay=1,
        leave=False,
        mininterval=0.1 if sys.stderr.isatty() else 10,
        disable=not log.isEnabledFor(logging.INFO),
        **options,
    )
