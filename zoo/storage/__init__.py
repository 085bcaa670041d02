"""Writing to a disk or a store so that everything appears whole or not at all."""

from zoo.storage.caches import cache, cache_limit, hold, make_room, on_disk
from zoo.storage.checksums import SEAL, breaks_seal, checksum, write_sealed
from zoo.storage.drafts import DRAFT, discard, scratch, temporary, whole, whole_folder
from zoo.storage.json_files import read_json, read_versioned_json, require_readable_format, write_json
from zoo.storage.locks import exclusive
from zoo.storage.places import (
    PathLike,
    Place,
    files_in,
    fingerprint,
    home,
    local_path,
    locate,
    named_home,
    remove,
    writing,
)
from zoo.storage.space import readable_size, require_space, size_of
from zoo.storage.swapping import swap_in

__all__ = [
    "DRAFT",
    "SEAL",
    "PathLike",
    "Place",
    "breaks_seal",
    "cache",
    "cache_limit",
    "checksum",
    "discard",
    "exclusive",
    "files_in",
    "fingerprint",
    "hold",
    "home",
    "local_path",
    "locate",
    "make_room",
    "named_home",
    "on_disk",
    "read_json",
    "read_versioned_json",
    "readable_size",
    "remove",
    "require_readable_format",
    "require_space",
    "scratch",
    "size_of",
    "swap_in",
    "temporary",
    "whole",
    "whole_folder",
    "write_json",
    "write_sealed",
    "writing",
]
