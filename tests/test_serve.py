import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, wrappers_pb2

import tests.toys  # noqa: F401
import zoo
from benchmarks.rtsp_camera import free_port
from zoo import registry
from zoo.cli.main import run

configs = pytest.importorskip("tensorflow_serving.config.model_server_config_pb2")
pytestmark = pytest.mark.skipif(os.name == "nt", reason="the programs on the PATH are shell scripts")
PROGRAM = "tensorflow_model_server"
REAL = shutil.which(PROGRAM)


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """Only the programs that a test installs are on the PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("ZOO_HOME", str(tmp_path / 'a "b", $c\\ é'))

    def install(name, *command):
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        (folder / name).chmod(0o755)

    return install


def add(name="gym"):
    return registry.add(name, lambda folder: folder.mkdir())


def printed(capsys, *arguments):
    assert run(["serve", "--print", *arguments]) == 0
    lines = capsys.readouterr().out.splitlines()
    service = dict(line.strip().replace("$$", "$").split(": ", 1) for line in lines if line[:4] == "    ")
    return shlex.split(lines[1][2:]), {key: json.loads(value) for key, value in service.items()}


def flag(command, name):
    return next(each.partition("=")[2] for each in command if each.startswith(f"--{name}="))


def served(command):
    text = Path(flag(command, "model_config_file")).read_text()
    config = text_format.Parse(text, configs.ModelServerConfig())
    return {model.name: model for model in config.model_config_list.config}


def batching_parameters():
    """tensorflow-serving-api lacks this message, so these are its fields as the server reads them."""
    file = descriptor_pb2.FileDescriptorProto(
        name="batching.proto", dependency=[wrappers_pb2.DESCRIPTOR.name]
    )
    fields = file.message_type.add(name="Batching").field
    fields.add(name="allowed_batch_sizes", number=1, type="TYPE_INT64", label="LABEL_REPEATED")
    fields.add(name="enable_large_batch_splitting", number=2, type_name=".google.protobuf.BoolValue")
    sizes = ("max_batch_size", "max_execution_batch_size", "max_enqueued_batches")
    for name in (*sizes, "batch_timeout_micros", "num_batch_threads"):
        fields.add(name=name, number=len(fields) + 1, type_name=".google.protobuf.Int64Value")
    described = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(described.message_types_by_name["Batching"])()


def test_the_configs_parse_and_follow_the_registry(programs, capsys):
    programs(PROGRAM, "false")
    add(), add()
    command, _ = printed(capsys)
    batching = Path(flag(command, "batching_parameters_file")).read_text()
    batching = text_format.Parse(batching, batching_parameters())
    # The server refuses allowed sizes that do not end with the largest request's.
    assert not batching.allowed_batch_sizes and batching.max_execution_batch_size.value == 8
    assert served(command)["gym"].base_path == str(registry.root() / "gym")

    def labels():
        return {name: model.version_labels["current"] for name, model in served(command).items()}

    assert labels() == {"gym": 2}
    add(), add("café")
    assert labels() == {"gym": 3, "café": 1}
    registry.promote("gym:1"), add()
    assert labels() == {"gym": 1, "café": 1}
    registry.remove("gym")
    assert labels() == {"café": 1}


def test_only_the_named_models_are_served(programs, capsys):
    programs(PROGRAM, "false")
    add(), add("private")
    command, _ = printed(capsys, "gym")
    add("later")
    assert list(served(command)) == ["gym"]


def test_docker_publishes_on_loopback_and_reads_the_registry(capsys):
    add()
    command, service = printed(capsys, "--port", "9000")
    assert service["ports"] == ["127.0.0.1:9000:8500", "127.0.0.1:8501:8501"]
    assert [each[10:] for each in command if each.startswith("--publish")] == service["ports"]
    assert f"source={registry.root()}" in next(csv.reader([flag(command, "mount")]))
    assert service["volumes"][0]["source"] == str(registry.root())
    assert (registry.root() / flag(service["command"], "model_config_file").removeprefix("/models/")).exists()
    run(["serve", "--print"])
    assert not re.search(r"(?m)^[^#]*(?<!\$)\$(?!\$)", capsys.readouterr().out.partition("services:")[2])


def test_the_program_gets_ports_only_for_all_interfaces(programs, capsys):
    programs(PROGRAM, "false")
    add()
    private, everywhere = printed(capsys)[0], printed(capsys, "--host", "0.0.0.0")[0]
    assert flag(private, "port") == "0" and "rest_api_port" not in str(private)
    assert (flag(everywhere, "port"), flag(everywhere, "rest_api_port")) == ("8500", "8501")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "tfx/serving/setup"),
        (["gim"], "Did you mean 'gym'"),
        (["gym:1"], "registry promote gym:1"),
        (["--host", "my laptop"], "IP address"),
        (["--port", "8501"], "both 8501"),
    ],
)
def test_mistakes_are_named(capsys, arguments, cause):
    add()
    assert run(["serve", *arguments]) == 1
    assert cause in capsys.readouterr().err


def test_a_failing_docker_is_an_error(programs, capsys):
    programs("docker", sys.executable, "-c", "raise SystemExit(125)")
    add()
    assert run(["serve"]) == 1
    assert "docker ended with status 125" in capsys.readouterr().err


def test_promotion_and_rollback_reach_a_running_server_on_loopback(programs):
    programs(PROGRAM, *([REAL] if REAL else [sys.executable, "-m", "tests.serving_stand_in"]))
    zoo.save(zoo.build("toy", ["old", "x"]), "gym")
    port = free_port()

    def wait_for(first_class):
        deadline = time.monotonic() + 120
        while True:
            try:
                answer = zoo.load("gym", server=f"grpc://127.0.0.1:{port}").classes[0]
            except zoo.ZooError as error:
                answer = error
            if answer == first_class:
                return
            assert time.monotonic() < deadline and command.poll() is None, answer
            time.sleep(0.2)

    arguments = [sys.executable, "-m", "zoo", "serve", f"--port={port}"]
    with subprocess.Popen(arguments, cwd=Path(__file__).parents[1]) as command:
        try:
            wait_for("old")
            family = [psutil.Process(command.pid), *psutil.Process(command.pid).children(recursive=True)]
            sockets = [each for process in family for each in process.net_connections()]
            assert {each.laddr for each in sockets if each.status == "LISTEN"} == {("127.0.0.1", port)}
            zoo.save(zoo.build("toy", ["new", "x"]), "gym")
            wait_for("new")
            registry.promote("gym:1")
            wait_for("old")
        finally:
            command.terminate()
    assert command.returncode == 0 and not any(process.is_running() for process in family)
