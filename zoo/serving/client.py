"""One version of a model on a TF Serving server."""

import re

import numpy as np

from zoo.card import ModelCard
from zoo.errors import ZooError, redact
from zoo.registry.served import LABEL
from zoo.serving import signatures
from zoo.serving.transport import GRPC_PORT, NotServed, Refused, Server, Transport, WrongProtocol

_REFERENCE = re.compile(r"([^/\\:]+)(?::([0-9]{1,18}))?")


class ServedModel:
    """It keeps to the version that answered first, so no promotion can part the network from its card."""

    def __init__(self, reference: str, server: Server) -> None:
        if not (parts := _REFERENCE.fullmatch(reference)):
            raise ZooError(
                f"{redact(reference)!r} cannot name a model on a server. Give NAME or NAME:VERSION, "
                "or leave out --server."
            )
        self.name, self.server = parts[1], server
        number = int(parts[2]) if parts[2] else None
        over_grpc = server.scheme.startswith("grpc") or (not server.scheme and server.port == GRPC_PORT)
        try:
            self._open(number, over_grpc)
        except WrongProtocol:
            if server.scheme:
                raise
            self._open(number, not over_grpc)

    def __str__(self) -> str:
        return f"{self.name}:{self.number}"

    def run(self, signature: str, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        try:
            return self._transport.predict(self.name, self.number, signature, inputs)
        except NotServed as error:
            raise ZooError(
                f"The server at {self.server} no longer has {self}, which this run began with. "
                f"Load {self.name} again, or run the command again, to use the current version."
            ) from error

    def _open(self, number: int | None, over_grpc: bool) -> None:
        self._transport = _connect(self.server, over_grpc)
        try:
            self.number = self._current() if number is None else number
            self.card = self._read_card()
        except NotServed as error:
            raise ZooError(
                f"The server at {self.server} has no {self.name if number is None else self} loaded. "
                "Check the name and the version with `zoo registry list` there, or wait until it has loaded."
            ) from error

    def _current(self) -> int:
        try:
            return self._transport.resolve(self.name, LABEL)
        except Refused as error:
            # Where the label exists, the latest version may be one that was rolled back.
            if isinstance(error, NotServed) or "version label" not in str(error):
                raise
            return self._transport.resolve(self.name, None)

    def _read_card(self) -> ModelCard:
        foreign = ZooError(
            f"{self} at {self.server} gives no model card, so this release of the zoo did not save it. "
            "Serve a version from `zoo train` or `zoo.save`."
        )
        inputs = {signatures.CARD_INPUT: np.array([b""], object)}
        try:
            outputs = self._transport.predict(self.name, self.number, signatures.CARD, inputs)
        except Refused as error:
            if isinstance(error, NotServed) or "signature" not in str(error):
                raise
            raise foreign from error
        try:
            return ModelCard.parse(outputs[signatures.CARD][0], f"{self} at {self.server}")
        except (LookupError, TypeError, ValueError) as error:
            raise foreign from error


def _connect(server: Server, over_grpc: bool) -> Transport:
    """Each protocol needs only its own library."""
    if over_grpc:
        from zoo.serving.over_grpc import GrpcTransport

        return GrpcTransport(server)
    from zoo.serving.over_rest import RestTransport

    return RestTransport(server)
