"""The whole path against a real S3 server on loopback. `make test-s3` sets up what it needs."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import urllib3

from benchmarks.rtsp_camera import TOOLS, free_port

WEED = shutil.which("weed") or shutil.which("weed", path=TOOLS)
pytestmark = pytest.mark.skipif(
    not (os.environ.get("ZOO_REQUIRE_S3") or (WEED and importlib.util.find_spec("tensorflow_io"))),
    reason="it needs tensorflow-io and SeaweedFS: run `make test-s3`",
)
PLUGIN = Path(__file__).with_name("toys.py")


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options = {"dir": ".", "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.port.iceberg": 0, **ports}
    options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 64, "volume.max": 64, "s3": "true"}
    options["s3.config"] = "users.json"
    user = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
    identities = [user, {"name": "anonymous", "actions": ["Admin"]}]  # the tests' own requests are unsigned
    (folder / "users.json").write_text(json.dumps({"identities": identities}))
    command = [WEED, "server", *(f"-{name}={value}" for name, value in options.items())]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    anonymous = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with subprocess.Popen(command, cwd=folder, env=anonymous, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while not _made_bucket(url):
                assert server.poll() is None and time.monotonic() < deadline, "SeaweedFS did not start"
                time.sleep(0.5)
            yield url
        finally:
            server.kill()


def _made_bucket(url):
    try:
        return urllib3.request("PUT", f"{url}/bucket", retries=False, timeout=5).status == 200
    except urllib3.exceptions.HTTPError:
        return False


@pytest.fixture
def python(endpoint, tmp_path_factory):
    """Runs Python as if on a new machine, which shares nothing but the store."""

    def run(*arguments):
        environment = {
            **os.environ,
            "S3_ENDPOINT": endpoint,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "ZOO_HOME": str(tmp_path_factory.mktemp("machine")),
            "ZOO_REGISTRY": "s3://bucket/models",
            "PYTHONPATH": str(PLUGIN.parents[1]),
        }
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_convert_train_and_predict_on_s3(python, endpoint, colour_videos):
    def zoo(*arguments):
        return json.loads(python("-m", "zoo", *arguments, "--json"))

    records = "s3://bucket/colour records"
    assert zoo("convert", colour_videos, records)["classes"] == ["blue", "green", "red"]
    options = ["--plugin", PLUGIN, "--model", "toy-frozen", "--name", "colours"]
    assert zoo("train", records, *options)["top1"] == 1
    assert zoo("evaluate", "colours", records)["top1"] == 1
    answer = zoo("predict", colour_videos / "green" / "0.mp4", "--model", "colours")
    assert answer["predictions"][0]["label"] == "green"
    card = urllib3.request("GET", f"{endpoint}/bucket/models/colours/1/card.json").json()
    assert card["architecture"] == "toy-frozen"


def test_machines_that_save_at_once_get_different_versions(python):
    program = """
from zoo import registry

def write(folder):
    folder.mkdir()
    (folder / registry.CARD).write_text("{}")

print(*(registry.add("race", write).number for _ in range(15)))
"""
    with ThreadPoolExecutor() as pool:
        numbers = " ".join(pool.map(lambda _: python("-c", program), range(3))).split()
    assert len(set(numbers)) == 45
    left = python("-c", "from zoo import registry as r; print(len(r.remove('race')), r.versions('race'))")
    assert left.split() == ["45", "[]"]
