"""A stand-in for `tensorflow_model_server`, made of its real protos and its session loader.

    python -m tests.serving_stand_in --port=8500 --rest_api_port=8501 --model_config_file=models.config

It listens on loopback only. With batching on it refuses what the real batcher refuses, but merges nothing.
"""

import argparse
import base64
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote

import grpc
import numpy as np
import tensorflow as tf
from google.protobuf import json_format, text_format
from grpc import StatusCode
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_log_pb2,
    prediction_service_pb2_grpc,
)
from tensorflow_serving.config import model_server_config_pb2

ROUTE = re.compile(r"/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?(:predict|/metadata|)")
Status = get_model_status_pb2.ModelVersionStatus


class Refusal(Exception):
    def __init__(self, message, code=StatusCode.INVALID_ARGUMENT):
        super().__init__(message)
        self.code = code


def to_repeated_field(array):
    """The server answers in the typed fields, and not in `tensor_content`."""
    tensor = tf.make_tensor_proto(array)
    if array.dtype == np.float32:
        tensor.ClearField("tensor_content")
        tensor.float_val[:] = array.ravel().tolist()
    return tensor


def warm_up_requests(folder):
    path = Path(folder, "assets.extra", "tf_serving_warmup_requests")
    records = tf.data.TFRecordDataset(str(path)).as_numpy_iterator() if path.exists() else ()
    return [prediction_log_pb2.PredictionLog.FromString(each).predict_log.request for each in records]


class Servable:
    """One loaded version."""

    def __init__(self, folder, largest_batch=None):
        self.largest_batch = largest_batch
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        with self.session.graph.as_default():
            meta = tf.compat.v1.saved_model.load(self.session, ["serve"], str(folder))
        self.signatures = {name: meta.signature_def[name] for name in meta.signature_def}
        for request in warm_up_requests(folder):
            self.answer(request)

    def answer(self, request):
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        return self.run(request.model_spec.signature_name or "serving_default", inputs)

    def run(self, name, inputs):
        if name not in self.signatures:
            raise Refusal(f'Serving signature key "{name}" not found.', StatusCode.FAILED_PRECONDITION)
        signature = self.signatures[name]
        if set(inputs) != set(signature.inputs):
            raise Refusal(f"input size does not match signature: {sorted(inputs)}")
        for key, info in signature.inputs.items():
            if tf.as_dtype(inputs[key].dtype) != info.dtype:
                raise Refusal(f"Input {key} should be {tf.as_dtype(info.dtype).name}")
        try:
            outputs = self.session.run(
                {key: info.name for key, info in signature.outputs.items()},
                {info.name: inputs[key] for key, info in signature.inputs.items()},
            )
        except (tf.errors.OpError, ValueError) as error:
            raise Refusal(getattr(error, "message", str(error))) from error
        if self.largest_batch:
            sizes = {np.shape(each)[:1] for each in (*inputs.values(), *outputs.values())}
            if len(sizes) > 1 or sizes == {()}:
                raise Refusal("Batching Run() tensors must have equal 0th-dimension size")
            if (size := sizes.pop()[0]) > self.largest_batch:
                raise Refusal(f"Task size {size} is larger than maximum input batch size")
        return outputs


class Models:
    """The loaded versions and their labels. Its capitalised methods are the gRPC services'."""

    def __init__(self, flags):
        self.flags, self.loaded, self.labels, self.ended = flags, {}, {}, set()
        self.config, self.largest_batch = model_server_config_pb2.ModelServerConfig(), None
        if flags.enable_batching:
            # tensorflow-serving-api lacks this file's proto.
            file = flags.batching_parameters_file
            size = re.search(r"max_batch_size\W+value\W+(\d+)", Path(file).read_text() if file else "")
            self.largest_batch = int(size[1]) if size else 1000

    def read_config(self):
        config = model_server_config_pb2.ModelServerConfig()
        text_format.Parse(Path(self.flags.model_config_file).read_bytes(), config)
        labels = {}
        for model in config.model_config_list.config:
            if not Path(model.base_path).is_absolute() or model.model_platform != "tensorflow":
                raise Refusal(f"Expected model {model.name} to have an absolute path and a platform")
            for label, number in model.version_labels.items():
                # The flag excuses only a label that is new or unchanged, and never one that moves.
                excused = self.flags.allow_version_labels_for_unavailable_models and (
                    self.labels.get((model.name, label), number) == number
                )
                if (model.name, number) not in self.loaded and not excused:
                    raise Refusal(
                        f"Request to assign label to version {number} of model {model.name}, "
                        "which is not currently available for inference"
                    )
                labels[model.name, label] = number
        self.config, self.labels = config, labels

    def follow_disk(self):
        wanted = {}
        for model in self.config.model_config_list.config:
            policy = model.model_version_policy
            found = sorted(
                int(each.name) for each in Path(model.base_path).glob("*") if each.name.isdecimal()
            )
            if policy.HasField("specific"):
                found = [number for number in found if number in policy.specific.versions]
            elif not policy.HasField("all"):
                found = found[-(policy.latest.num_versions or 1) :]
            wanted |= {(model.name, number): Path(model.base_path, str(number)) for number in found}
        loaded = {
            key: self.loaded.get(key) or Servable(folder, self.largest_batch)
            for key, folder in wanted.items()
        }
        self.ended = (self.ended | self.loaded.keys()) - loaded.keys()
        self.loaded = loaded

    def number_asked_for(self, spec):
        if not spec.version_label:
            return spec.version.value if spec.HasField("version") else None
        if (spec.name, spec.version_label) not in self.labels:
            raise Refusal(f"Unrecognized servable version label: {spec.version_label}")
        return self.labels[spec.name, spec.version_label]

    def find(self, spec):
        loaded, number = self.loaded, self.number_asked_for(spec)
        asked = f"Latest({spec.name})" if number is None else f"Specific({spec.name}, {number})"
        if number is None:
            number = max((each for name, each in loaded if name == spec.name), default=None)
        if (spec.name, number) not in loaded:
            raise Refusal(f"Servable not found for request: {asked}", StatusCode.NOT_FOUND)
        return loaded[spec.name, number], model_pb2.ModelSpec(name=spec.name, version={"value": number})

    def Predict(self, request):
        servable, spec = self.find(request.model_spec)
        outputs = {key: to_repeated_field(array) for key, array in servable.answer(request).items()}
        return predict_pb2.PredictResponse(model_spec=spec, outputs=outputs)

    def GetModelMetadata(self, request):
        if list(request.metadata_field) != ["signature_def"]:
            raise Refusal("GetModelMetadataRequest must specify at least one metadata_field")
        servable, spec = self.find(request.model_spec)
        response = get_model_metadata_pb2.GetModelMetadataResponse(model_spec=spec)
        signatures = get_model_metadata_pb2.SignatureDefMap(signature_def=servable.signatures)
        response.metadata["signature_def"].Pack(signatures)
        return response

    def GetModelStatus(self, request):
        spec = request.model_spec
        wanted = self.number_asked_for(spec)
        states = dict.fromkeys(self.ended, Status.END) | dict.fromkeys(self.loaded, Status.AVAILABLE)
        found = [
            Status(version=number, state=state, status={})
            for (name, number), state in sorted(states.items(), reverse=True)
            if name == spec.name and wanted in (None, number)
        ]
        if not found:
            which = "any versions" if wanted is None else f"version {wanted}"
            raise Refusal(f"Could not find {which} of model {spec.name}", StatusCode.NOT_FOUND)
        return get_model_status_pb2.GetModelStatusResponse(model_version_status=found)


class Grpc:
    def __init__(self, models):
        self.models = models

    def __getattr__(self, name):
        def method(request, context):
            if not hasattr(self.models, name):
                context.abort(StatusCode.UNIMPLEMENTED, name)
            try:
                return getattr(self.models, name)(request)
            except Refusal as refusal:
                context.abort(refusal.code, str(refusal))

        return method


def from_json(values, info):
    try:
        if info.dtype != tf.string:
            return np.array(values, tf.as_dtype(info.dtype).as_numpy_dtype)
        as_bytes = np.frompyfunc(lambda each: each if isinstance(each, bytes) else each.encode(), 1, 1)
        return np.asarray(as_bytes(np.array(values, object)), object)
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise Refusal(f"JSON Value is not of expected type: {tf.as_dtype(info.dtype).name}") from error


def to_json(name, array):
    if array.dtype != object:
        return array.tolist()
    if name.endswith("_bytes"):
        return np.frompyfunc(lambda each: {"b64": base64.b64encode(each).decode()}, 1, 1)(array).tolist()
    return np.frompyfunc(bytes.decode, 1, 1)(array).tolist()


def predict_in_json(servable, body):
    def with_bytes(item):
        return base64.b64decode(item["b64"], validate=True) if item.keys() == {"b64"} else item

    try:
        request = json.loads(body, object_hook=with_bytes)
    except ValueError as error:
        raise Refusal(f"JSON Parse error: {error}") from error
    name = request.get("signature_name") or "serving_default"
    if name not in servable.signatures:
        raise Refusal(f'Serving signature name: "{name}" not found in signature def')
    wanted, in_rows = servable.signatures[name].inputs, "instances" in request
    if in_rows == ("inputs" in request):
        raise Refusal("Missing 'inputs' or 'instances' key")
    given = request["instances" if in_rows else "inputs"]
    if in_rows and isinstance(given[0], dict):
        if any(row.keys() != set(wanted) for row in given):
            raise Refusal(f"keys must be equal to: {','.join(wanted)}")
        given = {key: [row[key] for row in given] for key in wanted}
    elif not isinstance(given, dict):
        if len(wanted) > 1:
            raise Refusal("inputs is a plain value/list, but expecting an object")
        given = dict.fromkeys(wanted, given)
    if missing := set(wanted) - given.keys():
        raise Refusal(f"Missing named input: {missing.pop()} in 'inputs' object.")
    outputs = servable.run(name, {key: from_json(given[key], info) for key, info in wanted.items()})
    columns = {key: to_json(key, array) for key, array in outputs.items()}
    if len(columns) == 1:
        return {"predictions" if in_rows else "outputs": columns.popitem()[1]}
    if in_rows:
        rows = zip(*columns.values(), strict=True)
        return {"predictions": [dict(zip(columns, row, strict=True)) for row in rows]}
    return {"outputs": columns}


class Rest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, body):
        models, route = self.server.models, ROUTE.fullmatch(self.path)
        if not route or (route[4] == ":predict") != (self.command == "POST"):
            raise Refusal(f"Malformed request: {self.command} {self.path}")
        name, number, label, action = route.groups()
        version = {"value": int(number)} if number else None
        spec = model_pb2.ModelSpec(
            name=unquote(name), version=version, version_label=label and unquote(label)
        )
        if action == ":predict":
            return predict_in_json(models.find(spec)[0], body)
        if action == "/metadata":
            request = get_model_metadata_pb2.GetModelMetadataRequest(
                model_spec=spec, metadata_field=["signature_def"]
            )
            found = json_format.MessageToDict(
                models.GetModelMetadata(request), preserving_proto_field_name=True
            )
            del found["metadata"]["signature_def"]["@type"]
            return found
        response = models.GetModelStatus(get_model_status_pb2.GetModelStatusRequest(model_spec=spec))
        fine = {"error_code": "OK", "error_message": ""}
        return {
            "model_version_status": [
                {"version": str(each.version), "state": Status.State.Name(each.state), "status": fine}
                for each in response.model_version_status
            ]
        }

    def do_GET(self):
        try:
            status, answer = 200, self.answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except Refusal as refusal:
            status, answer = 404 if refusal.code == StatusCode.NOT_FOUND else 400, {"error": str(refusal)}
        body = json.dumps(answer, ensure_ascii=False).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def parse_flags(arguments):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--model_config_file", required=True)
    for name, default in (
        ("port", 8500),
        ("rest_api_port", 0),
        ("model_config_file_poll_wait_seconds", 0),
        ("file_system_poll_wait_seconds", 1),
    ):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--batching_parameters_file")
    parser.add_argument("--grpc_socket_path")
    for name in ("enable_batching", "allow_version_labels_for_unavailable_models"):
        parser.add_argument(f"--{name}", nargs="?", const=True, type=lambda text: text in ("true", "1"))
    return parser.parse_known_args(arguments)[0]


def main(arguments):
    flags = parse_flags(arguments)
    models = Models(flags)
    models.read_config()
    models.follow_disk()
    server = grpc.server(ThreadPoolExecutor(8), options=[("grpc.max_receive_message_length", -1)])
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Grpc(models), server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(Grpc(models), server)
    if flags.port:
        server.add_insecure_port(f"127.0.0.1:{flags.port}")
    if flags.grpc_socket_path:
        server.add_insecure_port(f"unix:{flags.grpc_socket_path}")
    server.start()
    if flags.rest_api_port:
        rest = ThreadingHTTPServer(("127.0.0.1", flags.rest_api_port), Rest)
        rest.models = models
        Thread(target=rest.serve_forever, daemon=True).start()
    polls = (
        (models.read_config, flags.model_config_file_poll_wait_seconds),
        (models.follow_disk, flags.file_system_poll_wait_seconds),
    )
    seconds = 0
    while True:
        time.sleep(1)
        seconds += 1
        for poll, period in polls:
            try:
                if period > 0 and seconds % period == 0:
                    poll()
            except (Refusal, OSError, text_format.ParseError, tf.errors.OpError) as error:
                print(f"Keeping the models as they are: {error}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
