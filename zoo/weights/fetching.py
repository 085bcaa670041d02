"""Finding the file of published weights, with the network as the last resort."""

import contextlib
import contextvars
import dataclasses
import hashlib
import http.client
import os
import re
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT

from zoo import storage
from zoo.errors import ZooError
from zoo.progress import log
from zoo.weights.downloading import download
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
    """The first of the files, checked: from `$ZOO_WEIGHTS`, else an earlier download, else a new one."""
    path = _provided(weights) or (_from_hub(weights) if weights.repo else _from_publisher(weights))
    if not weights.sha256 and re.fullmatch("[0-9a-f]{64}", blob := path.resolve().name):
        weights = dataclasses.replace(weights, sha256=blob)  # Hugging Face's cache names files by checksum
    verify(path, weights)
    return path


def verify(path: Path, weights: Pretrained) -> None:
    """Refuse a copy of the first file whose checksum is not the published one."""
    if not _is_intact(path, weights):
        raise ZooError(
            f"{path} is damaged, or is not {weights.name}: its SHA-256 does not match {weights.sha256}. "
            f"Delete {path.resolve()} and run again. {_by_hand(weights)}"
        )


def _own_folder() -> Path | None:
    folder = os.environ.get("ZOO_WEIGHTS")
    return storage.local_path(folder) if folder else None


def _provided(weights: Pretrained) -> Path | None:
    folder = _own_folder()
    if folder is None:
        return None
    if any((folder / weights.name / file).is_file() for file in weights.files):
        return folder / weights.name / weights.files[0]
    # Many weights share a file name, so a loose file must show by its name or its checksum which it is.
    loose = folder / weights.files[0]
    named = folder.name == weights.name or loose.name.startswith(weights.name)
    return loose if loose.is_file() and (named or (weights.sha256 and _is_intact(loose, weights))) else None


def _from_hub(weights: Pretrained) -> Path:
    (file,) = weights.files
    cached = huggingface_hub.try_to_load_from_cache(weights.repo, file)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # One request fails at once with no network, where a download would keep trying.
        huggingface_hub.get_hf_file_metadata(_url(weights, file), timeout=HF_HUB_ETAG_TIMEOUT)
        log.info(f"Downloading {weights.name} ({weights.licence}) from Hugging Face.")
        return Path(huggingface_hub.hf_hub_download(weights.repo, file))
    except Exception as error:  # the classes depend on which HTTP library this huggingface_hub uses
        raise _unavailable(weights, error) from error


def _from_publisher(weights: Pretrained) -> Path:
    folder = storage.home() / "weights" / weights.name

    def is_there() -> bool:
        return all((folder / file).is_file() for file in weights.files)

    if not is_there():
        with storage.exclusive(folder):
            if not is_there():  # another run may have held the lock
                _download_into(folder, weights)
    return folder / weights.files[0]


def _download_into(folder: Path, weights: Pretrained) -> None:
    log.info(f"Downloading {weights.name} ({weights.licence}) from {weights.url}.")
    with storage.whole_folder(folder) as draft:
        try:
            for file in weights.files:
                download(_url(weights, file), draft / file)
        except (OSError, http.client.HTTPException) as error:
            raise _unavailable(weights, error) from error
        if not _is_intact(draft / weights.files[0], weights):
            raise _unavailable(weights, f"the SHA-256 of what arrived does not match {weights.sha256}")


def _unavailable(weights: Pretrained, reason: Exception | str) -> ZooError:
    cause = str(reason).strip().partition("\n")[0] or type(reason).__name__
    return ZooError(f"Cannot download the weights {weights.name} ({cause}). {_by_hand(weights)}")


def _url(weights: Pretrained, file: str) -> str:
    return huggingface_hub.hf_hub_url(weights.repo, file) if weights.repo else f"{weights.url}/{file}"


def _by_hand(weights: Pretrained) -> str:
    folder = _own_folder()
    steps = [
        f"save {_url(weights, file)} as "
        + (str(folder / weights.name / file) if folder else f"FOLDER/{weights.name}/{file}")
        for file in weights.files
    ]
    setting = "" if folder else ", and set ZOO_WEIGHTS to FOLDER"
    return f"To provide the weights yourself, {', '.join(steps)}{setting}."


def _is_intact(path: Path, weights: Pretrained) -> bool:
    return weights.sha256 is None or _checksum(path).startswith(weights.sha256)


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ZooError(
            f"Cannot read {path}: {error.strerror or error}. Check that it is there and readable."
        ) from error
