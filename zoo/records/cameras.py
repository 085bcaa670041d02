"""The cameras that a user lists, and the names of their views."""

import re
from collections.abc import Sequence

from zoo import storage
from zoo.errors import ZooError, redact, some
from zoo.video.address import Address, check_camera_count, live_address

Source = storage.PathLike | int
Sources = Source | Sequence[Source]


def is_live(sources: Sources) -> bool:
    """Whether these are cameras. Several sources must all be."""
    listed = _listed(sources)
    if len(listed) == 1 and live_address(listed[0]) is None:
        return False
    return bool(_addresses(listed))


def name_views(sources: Sources) -> dict[str, Address]:
    """Each camera under a name that suits a folder, and stays the same when its password changes."""
    views: dict[str, Address] = {}
    for address in sorted(_addresses(_listed(sources)), key=lambda each: str(each.target)):
        if address in views.values():
            raise ZooError(f"{address.name} is listed twice. Give each camera once.")
        name = base = _view_name(address)
        while name in views:  # the URLs differ only in their secrets
            name = f"{base}-{len(views) + 1}"
        views[name] = address
    return views


def _listed(sources: Sources) -> list[Source]:
    return list(sources) if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]


def _addresses(sources: list[Source]) -> list[Address]:
    if not sources:
        raise ZooError("There is no source. Give a folder, a table, or at least one camera.")
    addresses = [live_address(source) for source in sources]
    if files := [redact(source) for source, found in zip(sources, addresses, strict=True) if not found]:
        raise ZooError(
            f"Only cameras can be recorded or given together, and these are none: {some(files)}. "
            "Give camera URLs or webcam numbers, or else one folder or table."
        )
    check_camera_count(len(addresses))
    return [address for address in addresses if address]


def _view_name(address: Address) -> str:
    """A path may be a secret too, as an RTMP key is, so only a short digest of it is shown."""
    if address.scheme is None:
        return "webcam-" + _plain(address.name.rpartition("/")[2])
    host = re.split("[/?#]", str(address.target).partition("://")[2])[0].rpartition("@")[2]
    lasting = redact(address.target, keep_path=True).replace("***@", "")
    return f"{_plain(host)}-{storage.fingerprint(lasting)[:6]}"


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
