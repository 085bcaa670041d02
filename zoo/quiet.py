"""Hiding what native libraries print, which no setting turns off."""

import contextlib
import importlib
import logging
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_redirecting = threading.RLock()


@contextlib.contextmanager
def without_native_logs() -> Iterator[None]:
    """The zoo's own news, from any thread, waits and is then shown."""
    with _redirecting, Path(os.devnull).open("wb") as sink, warnings.catch_warnings(action="ignore"):
        held: list[logging.LogRecord] = []
        loggers = [logging.getLogger(name) for name in ("zoo", "tensorflow")]

        def hold(record: logging.LogRecord) -> bool:
            held.append(record)
            return False

        for logger in loggers:
            logger.addFilter(hold)
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(saved, 2)
            os.close(saved)
            for logger in loggers:
                logger.removeFilter(hold)
            for record in held:
                if record.name == "zoo":
                    loggers[0].handle(record)


def import_tensorflow() -> Any:
    """Without its start-up noise."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with without_native_logs():
        tf = importlib.import_module("tensorflow")
        tf.config.list_physical_devices()
    return tf
