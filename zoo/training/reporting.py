"""Where the report of a run goes, and writing it there."""

import datetime
import re
import secrets
from pathlib import Path
from typing import Any

from zoo import registry, storage
from zoo.errors import ZooError
from zoo.progress import log
from zoo.records.manifest import Records
from zoo.report import page
from zoo.report.examination import Examination


def default_path(name: str) -> Path:
    """A new file in `$ZOO_HOME/reports`, so that no run replaces the report of another."""
    stem = re.sub(r"[^\w.]+", "-", name).strip("-.")[-48:] or "model"
    moment = datetime.datetime.now().strftime("%Y%m%d-%H%M%S")
    return storage.home() / "reports" / f"{stem}-{moment}-{secrets.token_hex(2)}.html"


def check_path(path: storage.PathLike) -> Path:
    """Refuse, before any long work, a place that cannot be written or that holds anything but a report."""
    target = storage.local_path(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise ZooError(f"Cannot write the report to {target}. Its name must end in .html.")
    if registry.holds(target):
        raise ZooError(f"{target} is in the registry, whose versions never change. Put the report elsewhere.")
    with storage.writing(target):
        if target.exists() and not page.is_report(target):
            raise ZooError(
                f"{target} is there already, and is not a report. Choose another name, or move it."
            )
        with storage.scratch(target.parent) as draft:
            draft.touch()
    return target


def write_report(
    path: storage.PathLike,
    title: str,
    examination: Examination,
    records: Records,
    training: dict[str, Any] | None,
) -> Path:
    """`training` is what a version stores of how it was trained."""
    target = check_path(path)
    html = page.render(title, examination, records, training)
    with storage.whole(target) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")  # file names need not be valid Unicode
    return target


def report_or_warn(
    path: storage.PathLike | None,
    title: str,
    examination: Examination,
    records: Records,
    training: dict[str, Any] | None,
) -> dict[str, str]:
    """`write_report`'s path as a metric. The work is done by now, so a full disk must not fail it."""
    try:
        written = write_report(
            default_path(title) if path is None else path, title, examination, records, training
        )
        return {"report": str(written)}
    except ZooError as error:
        log.warning(f"There is no report, but all else is done. {error}")
        return {}
