"""Telling cameras from files, and naming them without their passwords."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from zoo.errors import ZooError, redact

# For each scheme, the only protocols and formats that FFmpeg may open, whatever the server asks for.
SCHEMES = {
    "rtsp": ("rtsp,tcp", "rtsp"),
    "rtsps": ("rtsps,tls,tcp", "rtsp"),
    "rtmp": ("rtmp,tcp", "flv,live_flv"),
    "rtmps": ("rtmps,tls,tcp", "flv,live_flv"),
    "http": ("http,tcp", "mpjpeg,mjpeg"),
    "https": ("https,tls,tcp", "mpjpeg,mjpeg"),
}
MOST_CAMERAS = 64
_HOST = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d{1,5})?")
_DEVICE = re.compile(r"/dev/(video\d+|v4l/.+)")


@dataclass(frozen=True)
class Address:
    """Where a live source is.

    Attributes:
        name: what to call it in output.
        target: what to open. It may hold a password.
        scheme: None for a webcam.
    """

    name: str
    target: str | int = field(repr=False)
    scheme: str | None = None


def is_url(source: object) -> bool:
    """Whether this was meant as a URL, even if its scheme is mistyped."""
    text = str(source)
    return ("://" in text or redact(text) != text) and not os.path.exists(text)  # noqa: PTH110 (never raises)


def live_address(source: str | int | os.PathLike[str]) -> Address | None:
    """None for a file or a folder. One named `0` is `./0`."""
    text = str(source)
    if isinstance(source, int) or (isinstance(source, str) and text.isdecimal()):
        if not 0 <= int(source) < 100:
            raise ZooError(f"There is no webcam {text}: they count from 0. For a folder, write ./{text}.")
        return Address(text, int(source))
    if _DEVICE.fullmatch(text):
        return Address(text, text)
    if not is_url(text):
        return None
    name = redact(text)
    scheme, _, rest = text.strip().partition("://")
    scheme = scheme.lower()
    if scheme not in SCHEMES:
        raise ZooError(
            f"{name} is neither a file nor a camera's URL. A URL starts with one of: "
            f"{', '.join(f'{each}://' for each in SCHEMES)}."
        )
    return Address(name, f"{scheme}://{_with_escaped_login(rest, name)}", scheme)


def check_camera_count(count: int) -> None:
    if count > MOST_CAMERAS:
        raise ZooError(
            f"There are {count} live sources, but one run takes at most {MOST_CAMERAS}. "
            "Share them among several processes or machines."
        )


def _with_escaped_login(rest: str, name: str) -> str:
    """Escape the / ? and # of a password, unless that could send it to a host that was not meant."""
    authority = _authority(rest)
    has_host = _HOST.fullmatch(authority.rpartition("@")[2])
    if has_host and not (":" in authority and "@" in rest[len(authority) :]):
        return rest
    login, _, place = rest.partition("@")
    if has_host or "@" in place or not _HOST.fullmatch(_authority(place)):
        raise ZooError(
            f"Cannot tell which part of {name} is the host. Write SCHEME://USER:PASSWORD@HOST:PORT/PATH, "
            "with %40 for any other @, and with %2F, %3F and %23 for a password's /, ? and #."
        )
    return f"{quote(login, safe=':%')}@{place}"


def _authority(rest: str) -> str:
    return re.split("[/?#]", rest, maxsplit=1)[0]
