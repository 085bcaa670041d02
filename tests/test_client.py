"""The client against `tensorflow_model_server` where it is installed, and else against the stand-in."""

import base64
import contextlib
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import grpc
import numpy as np
import pytest
import tensorflow as tf
import urllib3
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import tests.toys
import zoo
from tests.clips import write_video
from tests.test_litert import random_inputs, small_model
from zoo.cli.main import run
from zoo.serving import over_rest
from zoo.serving.transport import RETRIES, Server

both_protocols = pytest.mark.parametrize("scheme", ["grpc", "http"])
WITHOUT_TENSORFLOW = (
    "import sys; sys.modules.update(tensorflow=None, keras=None); from zoo.cli.main import main; main()"
)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def eventually(condition):
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with contextlib.suppress(zoo.ZooError):
            if condition():
                return
        time.sleep(0.2)
    pytest.fail("the server did not get there")


class Serving:
    def __init__(self, home):
        self.root, self.config = home / "registry", home / "models.config"
        self.ports = dict(zip(("grpc", "http"), free_ports(2), strict=True))

    def configure(self, moving=(1, 2), current=1):
        config = ModelServerConfig()
        for folder in sorted(self.root.iterdir()):
            if folder.is_dir() and not folder.name.startswith("."):
                model = config.model_config_list.config.add(
                    name=folder.name, base_path=str(folder), model_platform="tensorflow"
                )
                if folder.name == "gym":
                    model.model_version_policy.specific.versions.extend(moving)
                    model.version_labels["current"] = current
        draft = self.config.with_suffix(".draft")
        draft.write_text(text_format.MessageToString(config), encoding="utf-8")
        draft.replace(self.config)

    def address(self, scheme):
        return f"{scheme}://127.0.0.1:{self.ports[scheme]}"

    def load(self, model, scheme="http"):
        return zoo.load(model, server=self.address(scheme))

    def local(self, name, number=1):
        return zoo.load(self.root / name / str(number), "float32")


@pytest.fixture(scope="module")
def serving(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_HOME", str(home))
        for name in ("gym", "体操"):
            for classes in (["blue", "green", "rød"], ["a", "b"]):
                zoo.save(zoo.build("toy", classes, precision="float32"), name)
        zoo.save(small_model("2s-lstm", {}), "door")
        zoo.save(small_model("2s-lstm", {"features": {"rgb": 6}}), "features")
    foreign = tf.Module()
    double = tf.function(lambda x: 2 * x, input_signature=[tf.TensorSpec([None])])
    tf.saved_model.save(foreign, str(home / "registry/foreign/1"), double)
    serving = Serving(home)
    serving.configure()
    real = shutil.which("tensorflow_model_server")
    command = [
        *([real] if real else [sys.executable, "-m", "tests.serving_stand_in"]),
        f"--port={serving.ports['grpc']}",
        f"--rest_api_port={serving.ports['http']}",
        f"--model_config_file={serving.config}",
        "--model_config_file_poll_wait_seconds=1",
        "--allow_version_labels_for_unavailable_models=true",
        "--enable_batching=true",
    ]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1]) as process:
        try:
            eventually(lambda: process.poll() is not None or serving.load("door"))
            assert process.poll() is None
            yield serving
        finally:
            process.kill()


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "clip.mp4"
    write_video(
        path, np.concatenate([tests.toys.coloured(colour, count=20) for colour in tests.toys.COLOURS])
    )
    return path


@both_protocols
def test_a_served_model_predicts_as_the_local_one(serving, clip, scheme):
    served, local = serving.load("gym", scheme), serving.local("gym")
    assert served.card == local.card
    assert dict(served.predict(clip)) == pytest.approx(dict(local.predict(clip)), abs=1e-5)


@both_protocols
@pytest.mark.parametrize("name", ["door", "features"])
def test_a_timed_model_carries_its_state(serving, scheme, name):
    served, local = serving.load(name, scheme), serving.local(name)
    state = np.random.default_rng(0).uniform(-1, 1, (2, local.card.state)).astype("f4")
    inputs = random_inputs(local.card) | {"state": state}
    found, expected = served.engine(inputs), local.engine(inputs)
    assert found.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(found[key], expected[key], atol=1e-4)


def test_streams_that_share_a_predictor_keep_their_own_state(serving, clip):
    served = serving.load("door", "grpc")
    expected = [step.probabilities for step in serving.local("door").scores(clip)]
    with ThreadPoolExecutor(2) as threads:
        for steps in threads.map(lambda _: list(served.scores(clip)), range(2)):
            np.testing.assert_allclose([step.probabilities for step in steps], expected, atol=1e-4)


@both_protocols
def test_a_name_means_the_label_or_else_the_latest(serving, scheme):
    chosen = [str(serving.load(name, scheme).engine.model) for name in ("gym", "gym:2", "体操")]
    assert chosen == ["gym:1", "gym:2", "体操:2"]


@both_protocols
def test_an_address_needs_no_scheme(serving, scheme):
    assert zoo.load("gym", server=f"127.0.0.1:{serving.ports[scheme]}").classes == ("blue", "green", "rød")


def test_a_predictor_keeps_its_version_through_a_promotion(serving, clip):
    predictors = [serving.load("gym", scheme) for scheme in serving.ports]
    before = predictors[0].predict(clip)
    try:
        serving.configure(current=2)
        eventually(lambda: serving.load("gym").classes == ("a", "b"))
        for predictor in predictors:
            assert dict(predictor.predict(clip)) == pytest.approx(dict(before))
        serving.configure([2], current=2)
        for predictor in predictors:
            with pytest.raises(zoo.ZooError, match="no longer has gym:1"):
                for _ in range(600):
                    predictor.predict(clip)
                    time.sleep(0.1)
    finally:
        serving.configure(current=2)
        eventually(lambda: serving.load("gym:1"))
        serving.configure()
        eventually(lambda: serving.load("gym").engine.model.number == 1)


@both_protocols
def test_the_commands_need_no_tensorflow_and_no_registry(serving, clip, scheme):
    def lines(*arguments):
        command = [sys.executable, "-c", WITHOUT_TENSORFLOW, *arguments, str(clip), "--model=gym", "--json"]
        done = subprocess.run([*command, "--server", serving.address(scheme)], capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return [json.loads(line) for line in done.stdout.splitlines()]

    local = serving.local("gym")
    assert lines("predict")[0]["predictions"][0]["label"] == local.predict(clip)[0].label
    expected = [(each.type, each.label) for each in local.stream(clip, rule=zoo.EventRule(0.1, 0.06, 1))]
    assert expected
    assert [
        (each["type"], each["label"]) for each in lines("stream", "--threshold=0.1", "--confirm=1")
    ] == expected


def test_plain_json_with_jpeg_frames_is_answered(serving):
    frames = tests.toys.coloured("red", count=2)
    jpegs = [cv2.imencode(".jpg", frame[..., ::-1])[1] for frame in frames]
    body = {
        "signature_name": "jpeg",
        "instances": [[{"b64": base64.b64encode(each).decode()} for each in jpegs]],
    }
    url = f"{serving.address('http')}/v1/models/gym/labels/current:predict"
    (answer,) = urllib3.request("POST", url, json=body).json()["predictions"]
    local = serving.local("gym")
    logits = local.engine({"frames": zoo.video.views.crop_centre(frames, local.card.spec)[None]})["logits"]
    assert answer["classes"] == list(local.classes)
    np.testing.assert_allclose(answer["probabilities"], local.card.probabilities(logits)[0], atol=0.01)


@both_protocols
@pytest.mark.parametrize(
    ("model", "message"),
    [("gim", "has no gim loaded"), ("gym:9", "has no gym:9 loaded"), ("foreign", "gives no model card")],
)
def test_a_model_that_cannot_be_used_is_named(serving, scheme, model, message):
    with pytest.raises(zoo.ZooError, match=message):
        serving.load(model, scheme)


@pytest.mark.parametrize(("scheme", "other"), [("grpc", "http"), ("http", "grpc")])
def test_the_other_protocols_port_is_explained(serving, scheme, other):
    with pytest.raises(zoo.ZooError, match="Check the scheme and the port"):
        zoo.load("gym", server=f"{scheme}://127.0.0.1:{serving.ports[other]}")


def test_pixels_of_another_type_or_shape_are_not_sent(serving):
    for clips in (np.zeros((1, 2, 16, 16, 3)), np.zeros((1, 2, 8, 32, 3), np.uint8)):
        with pytest.raises(zoo.ZooError, match="Give uint8 ones"):
            serving.load("gym").engine({"frames": clips})


@both_protocols
def test_a_closed_port_is_explained_without_the_password(scheme, capsys, monkeypatch):
    monkeypatch.setattr(over_rest, "FIRST_PAUSE", 0)
    (port,) = free_ports(1)
    assert run(["predict", "a.mp4", "--model=gym", f"--server={scheme}://ann:hunter2@127.0.0.1:{port}"]) == 1
    said = capsys.readouterr().err
    assert f"Cannot reach the server at {scheme}://127.0.0.1:{port}" in said and "hunter2" not in said


@both_protocols
def test_a_silent_server_times_out(scheme):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(zoo.ZooError, match=r"within 0\.2 s"),
    ):
        zoo.load("gym", server=f"{scheme}://127.0.0.1:{silent.getsockname()[1]}", server_timeout=0.2)


@contextlib.contextmanager
def proxy(upstream, faults):
    """Passes requests on once it has used up its faults: statuses, or None to hang up."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append((self.client_address, self.headers["Authorization"]))
            if faults:
                status, data = faults.pop(0), b"<html>"
            else:
                answer = urllib3.request(self.command, upstream + self.path.removeprefix("/ml"), body=body)
                status, data = answer.status, answer.data
            self.close_connection = status is None
            if status:
                self.send_response(status)
                self.send_header("Location", f"{upstream}{self.path}")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://ann:p%40ss@127.0.0.1:{server.server_port}/ml/", seen
        finally:
            server.shutdown()


def test_rest_keeps_its_connection_and_outlasts_transient_faults(serving, clip, monkeypatch):
    monkeypatch.setattr(over_rest, "FIRST_PAUSE", 0)
    faults = []
    with proxy(serving.address("http"), faults) as (address, seen):
        predictor = zoo.load("gym", server=address)
        before = predictor.predict(clip)
        assert len(seen) == 3 and set(seen) == {
            (seen[0][0], f"Basic {base64.b64encode(b'ann:p@ss').decode()}")
        }
        faults += [503, None, 502]
        assert predictor.predict(clip) == before


@pytest.mark.parametrize(
    ("status", "tries", "message"),
    [
        (503, RETRIES + 1, "HTTP 503"),
        (307, 1, "redirects to"),
        (401, 1, "denied"),
        (413, 1, "limit"),
        (200, 1, "scheme"),
    ],
)
def test_rest_gives_up_on_lasting_faults(serving, status, tries, message, monkeypatch):
    monkeypatch.setattr(over_rest, "FIRST_PAUSE", 0)
    with (
        proxy(serving.address("http"), [status] * 20) as (address, seen),
        pytest.raises(zoo.ZooError, match=message),
    ):
        zoo.load("gym", server=address)
    assert len(seen) == tries


def test_grpc_retries_a_large_request_only_after_a_transient_fault(serving):
    faults, sizes = [], []

    class Relay(grpc.GenericRpcHandler):
        def service(self, call):
            def answer(request, context):
                sizes.append(len(request))
                if faults:
                    context.abort(faults.pop(), "not now")
                return upstream.unary_unary(call.method)(request)

            return grpc.unary_unary_rpc_method_handler(answer)

    relay = grpc.server(ThreadPoolExecutor(1), [Relay()], options=[("grpc.max_receive_message_length", -1)])
    port = relay.add_insecure_port("127.0.0.1:0")
    relay.start()
    with grpc.insecure_channel(f"127.0.0.1:{serving.ports['grpc']}") as upstream:
        model = zoo.load("gym", server=f"grpc://127.0.0.1:{port}").engine.model
        large = {"any": np.array([bytes(5_000_000)], object)}
        faults += [grpc.StatusCode.UNAVAILABLE] * 2
        assert "rød" in json.loads(model.run("card", large)["card"][0])["classes"]
        faults.append(grpc.StatusCode.INTERNAL)
        with pytest.raises(zoo.ZooError, match="not now"):
            model.run("card", large)
    relay.stop(None)
    assert sum(size > 5_000_000 for size in sizes) == 4


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("host", "host:8500"),
        ("HTTPS://Host/ml/", "https://host:443/ml"),
        ("grpc://a:b@[::1]", "grpc://[::1]:8500"),
    ],
)
def test_addresses_are_completed(given, meant):
    assert str(Server.parse(given)) == meant


@pytest.mark.parametrize(
    "address",
    ["", "ftp://a:1", "http://", "a:port", "grpc://a:1/ml", "http://ann:12/secret@a", "http://ann:secret/@a"],
)
def test_a_malformed_address_is_refused_without_its_password(address):
    with pytest.raises(zoo.ZooError, match="not a server's address") as caught:
        Server.parse(address)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("gym", {"labels": "a,b"}, "no --labels"),
        ("gym", {"precision": "float16"}, "Leave out --precision"),
        ("gym", {"server_timeout": 0}, "above 0"),
        ("models/gym/3", {}, "NAME:VERSION"),
        ("gym:new", {}, "NAME:VERSION"),
    ],
)
def test_options_that_do_not_suit_a_server_are_refused(model, options, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.load(model, server=f"127.0.0.1:{free_ports(1)[0]}", **options)
