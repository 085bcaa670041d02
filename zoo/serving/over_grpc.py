"""TF Serving's gRPC API."""

import json
from typing import Any

import grpc
import numpy as np

from zoo.errors import ZooError
from zoo.serving import messages
from zoo.serving.transport import FIRST_PAUSE, RETRIES, Server

_SERVICE = "tensorflow.serving.PredictionService"
_RETRY_POLICY = {
    "maxAttempts": RETRIES + 1,
    "initialBackoff": f"{FIRST_PAUSE}s",
    "maxBackoff": f"{FIRST_PAUSE * 2**RETRIES}s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_LARGEST_MESSAGE = 2**28
_OPTIONS = {
    "grpc.service_config": json.dumps(
        {"methodConfig": [{"name": [{"service": _SERVICE}], "retryPolicy": _RETRY_POLICY}]}
    ),
    "grpc.service_config_disable_resolution": 1,
    "grpc.max_send_message_length": _LARGEST_MESSAGE,
    "grpc.max_receive_message_length": _LARGEST_MESSAGE,
    # gRPC does not retry a request that outgrows this buffer, which by default is smaller than a clip.
    "grpc.per_rpc_retry_buffer_size": _LARGEST_MESSAGE,
    # By default the pause before reconnecting grows to two minutes, in which every retry would fail.
    "grpc.initial_reconnect_backoff_ms": round(1000 * FIRST_PAUSE),
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.enable_http_proxy": 0,
}
# gRPC gives these the same status as a server that is down.
_FOREIGN = ("http1.x", "http2 header", "parsing http/2", "settings frame", "wrong_version_number")


class GrpcTransport:
    def __init__(self, server: Server) -> None:
        self._server = server
        target, options = f"dns:///{server.host}:{server.port}", list(_OPTIONS.items())
        if server.scheme == "grpcs":
            self._channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(), options)
        else:
            self._channel = grpc.insecure_channel(target, options)

    def resolve(self, name: str, label: str | None) -> int:
        request = messages.MetadataRequest(
            model_spec={"name": name, "version_label": label}, metadata_field=["signature_def"]
        )
        return self._ask("GetModelMetadata", request, messages.MetadataResponse).model_spec.version.value

    def predict(
        self, name: str, version: int, signature: str, inputs: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        spec = {"name": name, "version": {"value": version}, "signature_name": signature}
        request = messages.predict_request(spec, inputs)
        return messages.outputs_of(self._ask("Predict", request, messages.PredictResponse))

    def _ask(self, method: str, request: Any, response: Any) -> Any:
        call = self._channel.unary_unary(f"/{_SERVICE}/{method}", response_deserializer=response.FromString)
        server = self._server
        try:
            return call(request.SerializeToString(), server.timeout, tuple(server.headers.items()))
        except grpc.RpcError as error:
            raise self._explain(error.code().name, error.details() or "") from error

    def _explain(self, status: str, details: str) -> ZooError:
        server = self._server
        if status == "DEADLINE_EXCEEDED":
            return server.timed_out()
        if status in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            return server.denied()
        if status == "UNIMPLEMENTED" or any(sign in details.lower() for sign in _FOREIGN):
            return server.wrong_protocol()
        if status == "UNAVAILABLE":
            return server.unreachable(details.rpartition("last error: ")[2])
        return server.refused(details, missing=status == "NOT_FOUND")
