"""Places on object stores, such as `gs://bucket/records`, through `tf.io.gfile`.

A store writes each file whole, but it has no locks and cannot rename a folder.
"""

import contextlib
import ctypes
import functools
import importlib
import os
import platform
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from zoo.errors import ZooError, redact
from zoo.quiet import import_tensorflow, without_native_logs

_FROM_TENSORFLOW_IO = ("s3", "az", "hdfs")
# TensorFlow keeps `ram` in the process's memory.
_STORE = re.compile(rf"(gs|ram|{'|'.join(_FROM_TENSORFLOW_IO)})://+([^/].*)", re.IGNORECASE | re.DOTALL)


class Stat(NamedTuple):
    st_size: int
    st_mtime_ns: int


@dataclass(frozen=True, order=True)
class Url:
    """The part of `pathlib.Path` that a store can honour. Its faults are `OSError`s too."""

    scheme: str
    key: str

    @classmethod
    def parse(cls, text: str) -> "Url | None":
        found = _STORE.fullmatch(text)
        if found and "@" in found[2].partition("/")[0] and found[1].lower() != "az":
            raise ZooError(f"{redact(text)} holds a login. Give credentials in the store's own variables.")
        return cls(found[1].lower(), posixpath.normpath(found[2])) if found else None

    def __str__(self) -> str:
        return f"{self.scheme}://{self.key}"

    def __fspath__(self) -> str:
        return str(self)

    def __truediv__(self, name: str) -> "Url":
        return Url(self.scheme, f"{self.key}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.key)

    @property
    def parent(self) -> "Url":
        return Url(self.scheme, posixpath.dirname(self.key) or self.key)

    def with_name(self, name: str) -> "Url":
        return self.parent / name

    def resolve(self) -> "Url":
        return self

    def exists(self) -> bool:
        with self._files() as files:
            return bool(files.exists(str(self)))

    def is_dir(self) -> bool:
        with self._files() as files:
            return bool(files.isdir(str(self)))

    def is_file(self) -> bool:
        return self.exists() and not self.is_dir()

    def iterdir(self) -> Iterator["Url"]:
        with self._files() as files:
            names = {name.strip("/") for name in files.listdir(str(self))}
        return (self / name for name in sorted(names) if name)

    def stat(self) -> Stat:
        with self._files() as files:
            found = files.stat(str(self))
        return Stat(found.length, found.mtime_nsec)

    def read_bytes(self) -> bytes:
        with self._files() as files, files.GFile(str(self), "rb") as file:
            return bytes(file.read())

    def write_bytes(self, content: bytes) -> None:
        with self._files() as files:
            self._make_way(files)
            with files.GFile(str(self), "wb") as file:
                file.write(content)

    def upload(self, source: Path) -> None:
        with self._files() as files:
            self._make_way(files)
            files.copy(str(source), str(self), overwrite=True)

    def download(self, target: Path) -> None:
        with self._files() as files:
            files.copy(str(self), str(target), overwrite=True)

    def replace(self, target: "Url") -> None:
        """Move one file within its store."""
        with self._files() as files:
            target._make_way(files)
            files.rename(str(self), str(target), overwrite=True)

    def remove(self) -> None:
        """Delete a file or a folder, if it is there."""
        with contextlib.suppress(FileNotFoundError), self._files() as files:
            (files.rmtree if files.isdir(str(self)) else files.remove)(str(self))

    def _make_way(self, files: Any) -> None:
        if self.scheme in ("ram", "hdfs"):  # on the others, a folder is only a prefix
            files.makedirs(str(self.parent))
        if self.scheme == "ram" and files.exists(str(self)):  # TensorFlow 2.16 appends to it otherwise
            files.remove(str(self))

    @contextlib.contextmanager
    def _files(self) -> Iterator[Any]:
        tf = connect(self.scheme)
        try:
            yield tf.io.gfile
        except tf.errors.NotFoundError as error:
            raise FileNotFoundError(error.message) from error
        except tf.errors.OpError as error:
            raise ZooError(
                f"The store refused {self}, or cannot be reached: {error.message.strip()} "
                "Check the address and your credentials."
            ) from error
        finally:
            if self.scheme == "s3":
                _exit_before_s3_shuts_down()


@functools.cache
def _exit_before_s3_shuts_down() -> None:
    """Once used, tensorflow-io's S3 client aborts the process in its destructor, after Python has ended.

    The C library calls this handler before that, with the true exit status.
    """
    if platform.libc_ver()[0] == "glibc":
        c_library = ctypes.CDLL(None)
        c_library.on_exit(c_library._exit, None)


@functools.cache
def connect(scheme: str) -> Any:
    """TensorFlow, once it can read the scheme's URLs."""
    # Records are read one by one from any place, and by default each read fetches 64 MB.
    os.environ.setdefault("GCS_READ_CACHE_BLOCK_SIZE_MB", "1")
    tf = import_tensorflow()
    if scheme not in tf.io.gfile.get_registered_schemes():
        with without_native_logs(), contextlib.suppress(ImportError):
            importlib.import_module("tensorflow_io")
    if scheme not in tf.io.gfile.get_registered_schemes():
        raise ZooError(
            f"{scheme}:// needs tensorflow-io, which works only with TensorFlow 2.16 and Python 3.12 or "
            'older. In an environment of its own, run: pip install ".[io]"'
        )
    return tf
