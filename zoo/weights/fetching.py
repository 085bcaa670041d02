"""Finding the file of published weights, with the network as the last resort."""

import contextlib
import contextvars
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT

from zoo import storage
from zoo.errors import ZooError
from zoo.progress import log
from zoo.weights.pretrained import Pretrained

_skipping = contextvars.ContextVar("skipping", default=False)


@contextlib.contextmanager
def skipping() -> Iterator[None]:
    """Build pretrained networks without their files, for a caller that then sets every weight itself."""
    token = _skipping.set(True)
    try:
        yield
    finally:
        _skipping.reset(token)


def skipped() -> bool:
    """Whether the caller is inside `skipping`."""
    return _skipping.get()


def fetch(weights: Pretrained) -> Path:
    """The checked file: from `$ZOO_WEIGHTS`, else Hugging Face's cache, else a download."""
    path = _provided(weights) or _cached(weights) or _download(weights)
    if weights.sha256 and _checksum(path) != weights.sha256:
        raise ZooError(
            f"{path} is damaged, or is not {weights.name}: its SHA-256 is not {weights.sha256}. "
            f"Delete {path.resolve()} and run again. {_by_hand(weights)}"
        )
    return path


def _own_place(weights: Pretrained) -> Path | None:
    folder = os.environ.get("ZOO_WEIGHTS")
    return storage.local_path(folder) / weights.name / weights.file if folder else None


def _provided(weights: Pretrained) -> Path | None:
    path = _own_place(weights)
    return path if path and path.is_file() else None


def _cached(weights: Pretrained) -> Path | None:
    found = huggingface_hub.try_to_load_from_cache(weights.repo, weights.file)
    return Path(found) if isinstance(found, str) else None


def _download(weights: Pretrained) -> Path:
    try:
        # One request fails at once with no network, where a download would keep trying.
        huggingface_hub.get_hf_file_metadata(_url(weights), timeout=HF_HUB_ETAG_TIMEOUT)
        log.info(f"Downloading {weights.name} ({weights.licence}) from Hugging Face.")
        return Path(huggingface_hub.hf_hub_download(weights.repo, weights.file))
    except Exception as error:  # the classes depend on which HTTP library this huggingface_hub uses
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ZooError(
            f"Cannot download the weights {weights.name} ({cause}). {_by_hand(weights)}"
        ) from error


def _url(weights: Pretrained) -> str:
    return huggingface_hub.hf_hub_url(weights.repo, weights.file)


def _by_hand(weights: Pretrained) -> str:
    place = _own_place(weights) or f"FOLDER/{weights.name}/{weights.file}, and set ZOO_WEIGHTS to FOLDER"
    return f"To provide the file yourself, save {_url(weights)} as {place}."


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror or error}. Check its permissions.") from error
