"""TF Serving's REST API."""

import base64
import json
from http.client import BadStatusLine, LineTooLong
from typing import Any
from urllib.parse import quote

import numpy as np
import urllib3
from urllib3 import exceptions

from zoo.errors import ZooError, redact
from zoo.serving.transport import FIRST_PAUSE, RETRIES, Server

_BUSY = (429, 502, 503, 504)
_CONNECTIONS = 64  # kept open at most. Each camera's thread uses one at a time.
_LONGEST_CONNECT = 5.0


class _TransientOnly(urllib3.Retry):
    """urllib3 counts a dropped connection, a slow answer and a foreign protocol as one kind of fault."""

    def increment(self, *arguments: Any, **named: Any) -> Any:
        error = named.get("error")
        if error and (isinstance(error, exceptions.ReadTimeoutError) or _is_not_http(error)):
            raise error
        return super().increment(*arguments, **named)


class RestTransport:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._pool = urllib3.connection_from_url(
            f"{server.scheme or 'http'}://{server.host}:{server.port}",
            maxsize=_CONNECTIONS,
            headers={"content-type": "application/json", **server.headers},
            timeout=urllib3.Timeout(connect=min(server.timeout, _LONGEST_CONNECT), read=server.timeout),
            # The server keeps no state, so any request is safe to repeat.
            retries=_TransientOnly(
                RETRIES,
                other=0,
                allowed_methods=None,
                status_forcelist=_BUSY,
                backoff_factor=FIRST_PAUSE,
                raise_on_status=False,
                respect_retry_after_header=False,
            ),
        )

    def resolve(self, name: str, label: str | None) -> int:
        answer = self._ask(name, f"/labels/{label}/metadata" if label else "/metadata")
        try:
            return int(answer["model_spec"]["version"])
        except (KeyError, TypeError, ValueError) as error:
            raise self._server.wrong_protocol() from error

    def predict(
        self, name: str, version: int, signature: str, inputs: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        columns = ",".join(f"{json.dumps(key)}:{_to_json(array.tolist())}" for key, array in inputs.items())
        body = f'{{"signature_name":"{signature}","inputs":{{{columns}}}}}'
        outputs = self._ask(name, f"/versions/{version}:predict", body.encode()).get("outputs")
        if outputs is None:
            raise self._server.wrong_protocol()
        # A lone output comes without its name, which in the zoo's models is the signature's.
        named = outputs if isinstance(outputs, dict) else {signature: outputs}
        return {key: np.array(values) for key, values in named.items()}

    def _ask(self, name: str, action: str, body: bytes | None = None) -> dict[str, Any]:
        server = self._server
        path = f"{server.path}/v1/models/{quote(name, safe='')}{action}"
        try:
            response = self._pool.urlopen("POST" if body else "GET", path, body, redirect=False)
        except exceptions.HTTPError as error:
            raise self._explain(error) from error
        if response.status in (401, 403):
            raise server.denied()
        if target := response.get_redirect_location():
            raise ZooError(
                f"{server} redirects to {redact(target)}. If you trust that, give it as the server."
            )
        if response.status in _BUSY:
            raise server.unreachable(f"it is still busy or down (HTTP {response.status})")
        if response.status == 413:
            raise ZooError(
                f"A proxy at {server} refuses {len(body or b''):,} bytes. Raise its limit on bodies."
            )
        try:
            answer = json.loads(response.data)
        except ValueError as error:
            raise server.wrong_protocol() from error
        if not isinstance(answer, dict):
            raise server.wrong_protocol()
        if "error" in answer:
            raise server.refused(str(answer["error"]), missing=response.status == 404)
        return answer

    def _explain(self, error: Exception) -> ZooError:
        cause = error.reason if isinstance(error, exceptions.MaxRetryError) else error
        if isinstance(cause, exceptions.ReadTimeoutError):
            return self._server.timed_out()
        if _is_not_http(error):
            return self._server.wrong_protocol()
        return self._server.unreachable(getattr(cause, "__cause__", None) or cause)


def _is_not_http(error: Exception) -> bool:
    return any(type(cause) in (BadStatusLine, LineTooLong) for cause in error.args)


def _to_json(values: list[Any] | bytes | float) -> str:
    """`json.dumps` would search megabytes of base64 for letters to escape."""
    if isinstance(values, bytes):
        return f'{{"b64":"{base64.b64encode(values).decode()}"}}'
    if isinstance(values, list) and not isinstance(values[0], float):
        return f"[{','.join(map(_to_json, values))}]"
    return json.dumps(values)
