"""JSON files."""

import json
from typing import Any

from zoo.errors import ZooError
from zoo.storage.drafts import whole
from zoo.storage.places import Place


def write_json(path: Place, data: Any) -> None:
    with whole(path) as draft:
        draft.write_text(json.dumps(data, indent=1, default=_plain) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # NumPy's numbers and arrays
        raise ZooError(f"Cannot store {value!r} as JSON. Use numbers, text, lists and dicts.")
    return value.tolist()


def read_json(path: Place) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ZooError(f"Cannot read {path}: {error}. Restore it, or make it again.") from error


def read_versioned_json(path: Place, newest: int) -> dict[str, Any]:
    """Read one of our JSON formats, refusing one from a later release."""
    data = read_json(path)
    require_readable_format(data, newest, path)
    return data


def require_readable_format(data: Any, newest: int, holder: object) -> None:
    if not isinstance(data, dict) or not isinstance(data.get("format_version"), int):
        raise ZooError(f"{holder} has no format_version, so the zoo did not write it. Check the path.")
    if data["format_version"] > newest:
        raise ZooError(
            f"{holder} has format version {data['format_version']}, but this release reads up to {newest}. "
            "Upgrade action-zoo."
        )
