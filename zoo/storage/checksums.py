"""Noticing damage. CRC-32 is several times faster than a hash, and a model is checked each time it opens."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

# Text to put in a file's own metadata, whose digits `write_sealed` turns into the checksum of the rest.
SEAL = "zoo-crc32:00000000"
_SEAL = re.compile(rb"zoo-crc32:(.{8})", re.DOTALL)
Bytes = bytes | memoryview


def checksum(pieces: Iterable[Bytes]) -> str:
    total = 0
    for piece in pieces:
        total = zlib.crc32(piece, total)
    return f"{total:08x}"


def write_sealed(path: Path, content: bytes) -> None:
    before, _, after = _around_seal(content)
    with path.open("wb") as file:
        file.writelines([before, checksum([before, after]).encode(), after])


def breaks_seal(content: Bytes) -> bool:
    """Whether it differs from what `write_sealed` wrote. Files of earlier releases have no seal to break."""
    if not _SEAL.search(content):
        return False
    before, digits, after = _around_seal(content)
    return digits != checksum([before, after]).encode()


def _around_seal(content: Bytes) -> tuple[memoryview, bytes, memoryview]:
    seal = _SEAL.search(content)
    assert seal
    return memoryview(content)[: seal.start(1)], seal[1], memoryview(content)[seal.end(1) :]
