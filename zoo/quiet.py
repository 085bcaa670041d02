"""Hiding what native libraries print, which no setting turns off."""

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

_redirecting = threading.RLock()


@contextlib.contextmanager
def without_native_logs() -> Iterator[None]:
    with _redirecting, Path(os.devnull).open("wb") as sink, warnings.catch_warnings(action="ignore"):
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(saved, 2)
            os.close(saved)
