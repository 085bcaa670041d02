"""Downloading one file."""

import http.client
import urllib.request
from pathlib import Path

from zoo import progress

TIMEOUT = 30  # seconds of silence
_CHUNK = 2**20


def download(url: str, target: Path) -> None:
    """Save `url` as `target`. Raises OSError or HTTPException unless all of it arrives."""
    with urllib.request.urlopen(url, timeout=TIMEOUT) as reply, target.open("wb") as file:
        size = reply.length
        with progress.bar(None, target.name, total=size, unit="B", unit_scale=True) as bar:
            while chunk := reply.read(_CHUNK):
                bar.update(file.write(chunk))
        if size and file.tell() < size:
            raise http.client.HTTPException(f"the connection closed after {file.tell()} of {size} bytes")
