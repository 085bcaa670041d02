"""What the two protocols share: the server's address, the rule for retries, and the errors."""

import base64
import math
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import unquote, urlsplit

import numpy as np

from zoo.errors import ZooError, redact

TIMEOUT = 30.0
# A transient fault is tried again for some seconds in all, with pauses that double.
RETRIES, FIRST_PAUSE = 4, 0.25
GRPC_PORT, REST_PORT = 8500, 8501
_PORTS = {"": GRPC_PORT, "grpc": GRPC_PORT, "grpcs": 443, "http": 80, "https": 443}


class Refused(ZooError):
    """TF Serving understood the request, and would not answer it."""


class NotServed(Refused):
    """The server has no such model or version loaded."""


class WrongProtocol(ZooError):
    """Something listens on the port, but it speaks another protocol."""


class Transport(Protocol):
    """One connection to a server, which threads may share."""

    def resolve(self, name: str, label: str | None) -> int:
        """The number of the version that has this label, or else of the latest."""

    def predict(
        self, name: str, version: int, signature: str, inputs: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Inputs are float32, or objects that are bytes. Outputs are numbers or text."""


@dataclass(frozen=True)
class Server:
    """Where a server is, and how long it may take. `scheme` is empty if the user gave none."""

    scheme: str
    host: str
    port: int
    path: str
    timeout: float
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, address: str, timeout: float = TIMEOUT) -> "Server":
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise ZooError(f"The server's time-out is {timeout!r}. Give a number of seconds above 0.")
        malformed = ZooError(
            f"{redact(address)!r} is not a server's address. Give grpc://HOST:{GRPC_PORT} or "
            f"http://HOST:{REST_PORT}, or grpcs or https for TLS. Percent-encode the signs in a password."
        )
        try:
            url = urlsplit(address if "://" in str(address) else f"//{address}")
            port = _PORTS[url.scheme] if url.port is None else url.port
            host = (url.hostname or "").encode("idna").decode()
        except (KeyError, ValueError):
            raise malformed from None  # whose text may hold a part of the password
        path = url.path.rstrip("/")
        stray = url.query or url.fragment or "@" in path or (path and not url.scheme.startswith("http"))
        if url.scheme not in _PORTS or not host or " " in host or stray:
            raise malformed
        headers = {}
        if url.username is not None:
            login = unquote(f"{url.username}:{url.password or ''}").encode()
            headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"
        return cls(url.scheme, f"[{host}]" if ":" in host else host, port, path, timeout, headers)

    def __str__(self) -> str:
        return f"{self.scheme}{'://' * bool(self.scheme)}{self.host}:{self.port}{self.path}"

    def unreachable(self, cause: object) -> ZooError:
        return ZooError(
            f"Cannot reach the server at {self}: {cause}. Start it with `zoo serve`, or check the address."
        )

    def timed_out(self) -> ZooError:
        return ZooError(
            f"The server at {self} did not answer within {self.timeout:g} s. "
            "Check its load, or wait longer with --server_timeout."
        )

    def wrong_protocol(self) -> WrongProtocol:
        return WrongProtocol(
            f"{self} does not answer as TF Serving does in that protocol. Check the scheme and the port: "
            f"the usual ones are grpc://{self.host}:{GRPC_PORT} and http://{self.host}:{REST_PORT}."
        )

    def denied(self) -> ZooError:
        return ZooError(f"The server at {self} denied access. Put the right USER:PASSWORD@ before its host.")

    def refused(self, reason: str, missing: bool) -> Refused:
        kind = NotServed if missing else Refused
        return kind(f"The server at {self} refused the request: {reason[:500]} (see its log).")
